package io.chsink.bench.report;

import io.chsink.bench.plan.Case;
import io.chsink.bench.plan.Result;
import io.chsink.bench.plan.Result.Metric;
import io.chsink.bench.plan.Target;
import io.chsink.bench.plan.Variant;
import java.util.List;
import java.util.Map;

/** Renders the README's chart: a pair of bars for each headline comparison with the peer. */
public final class Chart {
    private static final int WIDTH = 780;
    private static final int BAR_START_X = 210;
    private static final int MAX_BAR_WIDTH = 450;
    private static final int FIRST_BAR_Y = 60;
    private static final int ROW_HEIGHT = 40;
    private static final String CHSINK_COLOR = "#1f6feb";
    private static final String PEER_COLOR = "#afb8c1";

    private Chart() {}

    public static boolean isIncluded(Target target) {
        return target.setName().equals("headline")
                && target.metric() == Metric.ROWS_PER_SECOND
                && target.reference().variant() == Variant.PEER;
    }

    public static String renderSvg(List<Target> bars, Map<Case, Result> medians, String peerName) {
        double maxRate =
                bars.stream()
                        .mapToDouble(
                                bar ->
                                        Math.max(
                                                getRowRate(medians, bar.subject()),
                                                getRowRate(medians, bar.reference())))
                        .max()
                        .orElseThrow();
        StringBuilder svg =
                new StringBuilder(
                        """
                <svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" role="img"
                     font-family="sans-serif" font-size="12" fill="#1f2328">
                <title>Rows per second of chsink and %s</title>
                <rect width="100%%" height="100%%" rx="6" fill="#fff"/>
                <text x="16" y="32" font-size="15" font-weight="bold">Rows per second</text>
                """
                                .formatted(
                                        WIDTH,
                                        FIRST_BAR_Y + bars.size() * ROW_HEIGHT + 6,
                                        peerName));
        svg.append(renderBar(BAR_START_X, 21, 14, CHSINK_COLOR, "chsink"))
                .append(renderBar(BAR_START_X + 80, 21, 14, PEER_COLOR, peerName));
        int y = FIRST_BAR_Y;
        for (Target bar : bars) {
            double chsinkRate = getRowRate(medians, bar.subject());
            double peerRate = getRowRate(medians, bar.reference());
            String label =
                    "%.2f M <tspan font-weight=\"bold\">(%.1f&#215;)</tspan>"
                            .formatted(chsinkRate / 1e6, chsinkRate / peerRate);
            svg.append(
                            "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>\n"
                                    .formatted(BAR_START_X - 10, y + 19, bar.title()))
                    .append(
                            renderBar(
                                    BAR_START_X,
                                    y,
                                    MAX_BAR_WIDTH * chsinkRate / maxRate,
                                    CHSINK_COLOR,
                                    label))
                    .append(
                            renderBar(
                                    BAR_START_X,
                                    y + 15,
                                    MAX_BAR_WIDTH * peerRate / maxRate,
                                    PEER_COLOR,
                                    "%.2f M".formatted(peerRate / 1e6)));
            y += ROW_HEIGHT;
        }
        return svg.append("</svg>\n").toString();
    }

    private static double getRowRate(Map<Case, Result> medians, Case benchmarkCase) {
        return medians.get(benchmarkCase).get(Metric.ROWS_PER_SECOND);
    }

    private static String renderBar(int x, int y, double width, String color, String label) {
        return """
                <rect x="%d" y="%d" width="%.0f" height="14" fill="%s"/><text x="%.0f" y="%d">%s</text>
                """
                .formatted(x, y, width, color, x + width + 6, y + 11, label);
    }
}
