package io.chsink.flink.testing;

import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** Generates a CA (ca.pem), which signs server.pem and client.pem. The keys are in NAME.key. */
public final class Certificates {
    private static final String NEW_CERTIFICATE =
            "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1";
    private static final String PASSWORD = "test";

    private final Path directory;

    public Certificates(Path directory) throws Exception {
        this.directory = directory;
        runOpenssl(NEW_CERTIFICATE + " -subj /CN=ca -keyout ca.key -out ca.pem");
        for (String name : new String[] {"server", "client"}) {
            runOpenssl(
                    NEW_CERTIFICATE
                            + " -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1"
                            + " -addext basicConstraints=CA:FALSE"
                            + String.format(" -subj /CN=%s -keyout %<s.key -out %<s.pem", name));
        }
        runOpenssl(
                "pkcs12 -export -in server.pem -inkey server.key -out server.p12 -passout pass:"
                        + PASSWORD);
    }

    public String getPath(String name) {
        return directory.resolve(name).toString();
    }

    public SSLContext createServerContext() throws Exception {
        char[] password = PASSWORD.toCharArray();
        KeyStore store = KeyStore.getInstance(directory.resolve("server.p12").toFile(), password);
        try (var in = Files.newInputStream(directory.resolve("ca.pem"))) {
            store.setCertificateEntry(
                    "ca", CertificateFactory.getInstance("X.509").generateCertificate(in));
        }
        KeyManagerFactory keyManagers = KeyManagerFactory.getInstance("PKIX");
        keyManagers.init(store, password);
        TrustManagerFactory trustManagers = TrustManagerFactory.getInstance("PKIX");
        trustManagers.init(store);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(keyManagers.getKeyManagers(), trustManagers.getTrustManagers(), null);
        return context;
    }

    private void runOpenssl(String arguments) throws Exception {
        Process process =
                new ProcessBuilder(("openssl " + arguments).split(" "))
                        .directory(directory.toFile())
                        .redirectErrorStream(true)
                        .start();
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        if (process.waitFor() != 0) {
            throw new IllegalStateException(output);
        }
    }
}
