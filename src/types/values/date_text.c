#include "types/values/date_text.h"

#include "types/values/calendar.h"

enum { MAX_DIGIT_COUNT = 14, MAX_WORD_SIZE = sizeof "wednesday", CENTURY_PIVOT = 70 };

static char to_lower_letter(char symbol) {
    char letter = (char)(symbol | 0x20);
    return letter >= 'a' && letter <= 'z' ? letter : '\0';
}

chs_date_order chs_get_date_order(const char *pattern) {
    char letters[4] = {0};
    for (size_t count = 0; count < 3 && *pattern != '\0'; pattern++) {
        char letter = to_lower_letter(*pattern);
        if (letter != '\0' && strchr(letters, letter) == NULL) letters[count++] = letter;
    }
    if (strcmp(letters, "dmy") == 0) return CHS_DATE_ORDER_DMY;
    if (strcmp(letters, "mdy") == 0) return CHS_DATE_ORDER_MDY;
    return strcmp(letters, "ymd") == 0 ? CHS_DATE_ORDER_YMD : CHS_DATE_ORDER_UNSET;
}

typedef struct number_token {
    int64_t value;
    size_t digit_count;
} number_token;

typedef struct date_parser {
    const char *cursor;
    const char *end;

    number_token parts[3]; /* the date's numbers, in text order */
    size_t part_count;
    unsigned named_month; /* 0 if the month is a number */
    bool has_leading_month_name;
    bool is_dotted;

    bool has_time;
    int64_t hour;
    int64_t seconds; /* within the hour */
    int32_t nanos;

    bool has_zone;
    bool has_offset;
    int64_t offset_seconds;
} date_parser;

static bool is_digit_at(const date_parser *parser, size_t offset) {
    return (size_t)(parser->end - parser->cursor) > offset && parser->cursor[offset] >= '0' &&
           parser->cursor[offset] <= '9';
}

static bool is_one_of(const date_parser *parser, const char *symbols) {
    return parser->cursor < parser->end && *parser->cursor != '\0' &&
           strchr(symbols, *parser->cursor) != NULL;
}

/* Consumes one of `symbols` if a digit follows it. */
static bool skip_separator(date_parser *parser, const char *symbols) {
    bool is_found = is_one_of(parser, symbols) && is_digit_at(parser, 1);
    parser->cursor += is_found;
    return is_found;
}

static number_token read_number(date_parser *parser) {
    number_token result = {0};
    for (; is_digit_at(parser, 0); parser->cursor++)
        if (result.digit_count++ < MAX_DIGIT_COUNT)
            result.value = result.value * 10 + *parser->cursor - '0';
    return result;
}

static bool is_date_complete(const date_parser *parser) {
    return parser->part_count + (parser->named_month != 0) == 3;
}

static bool can_have_zone(const date_parser *parser) {
    return parser->has_time || is_date_complete(parser);
}

/* Parses a time of day whose first number, `first`, is the hour, hhmm or hhmmss. */
static bool read_time(date_parser *parser, number_token first) {
    if (parser->has_time || parser->has_zone ||
        (first.digit_count > 2 && first.digit_count != 4 && first.digit_count != 6))
        return false;
    int64_t parts[3] = {first.value, 0, 0};
    size_t part_count = (first.digit_count + 1) / 2;
    for (size_t i = part_count - 1; i > 0; i--) {
        parts[i] = parts[0] % 100;
        parts[0] /= 100;
    }
    /* 03-04 would be an hour and an offset, so only 03-04-05 may use hyphens. */
    bool has_hyphens =
        parser->end - parser->cursor > 3 && parser->cursor[0] == '-' && parser->cursor[3] == '-';
    for (; first.digit_count <= 2 && part_count < 3 &&
           skip_separator(parser, has_hyphens ? "-" : ":._");) {
        bool is_after_colon = parser->cursor[-1] == ':'; /* 12.5 would be a fraction of an hour */
        number_token next = read_number(parser);
        if (next.digit_count > 2 || (next.digit_count < 2 && !is_after_colon)) return false;
        parts[part_count++] = next.value;
    }
    if (part_count == 3 && skip_separator(parser, ".,"))
        for (int32_t digit_nanos = CHS_NANOS_PER_SECOND / 10; is_digit_at(parser, 0);
             digit_nanos /= 10)
            parser->nanos += (*parser->cursor++ - '0') * digit_nanos;
    parser->has_time = true;
    parser->hour = parts[0];
    parser->seconds = parts[1] * 60 + parts[2];
    bool is_end_of_day = parser->hour == 24 && parser->seconds == 0 && parser->nanos == 0;
    bool is_leap_second = parts[1] == 59 && parts[2] == 60;
    return (parser->hour < 24 || is_end_of_day) && parts[1] < 60 &&
           (parts[2] < 60 || is_leap_second);
}

/* Splits `digits` as yyyyMM, yyyyMMdd or yyyyMMddHHmmss. */
static bool read_compact_date(date_parser *parser, number_token digits) {
    enum { TIME_DIGIT_COUNT = 6, TIME_DIVISOR = 1000000 };
    int64_t date = digits.digit_count == 6 ? digits.value * 100 + 1 : digits.value;
    bool has_time = digits.digit_count == MAX_DIGIT_COUNT;
    if (has_time) date /= TIME_DIVISOR;
    parser->parts[0] = (number_token){date / 10000, 4};
    parser->parts[1] = (number_token){date / 100 % 100, 2};
    parser->parts[2] = (number_token){date % 100, 2};
    parser->part_count = 3;
    if (has_time)
        return read_time(parser, (number_token){digits.value % TIME_DIVISOR, TIME_DIGIT_COUNT});
    /* Six digits could also be yyMMdd. */
    return digits.digit_count == 8 ||
           (digits.digit_count == 6 && parser->parts[0].value / 200 >= 9 &&
            parser->parts[0].value < 2100 && parser->cursor == parser->end);
}

static bool read_numeric_token(date_parser *parser) {
    number_token digits = read_number(parser);
    if (is_date_complete(parser) || (digits.digit_count <= 2 && is_one_of(parser, ":")))
        return read_time(parser, digits);
    if (digits.digit_count > 4)
        return parser->part_count == 0 && parser->named_month == 0 &&
               read_compact_date(parser, digits);
    if (parser->part_count == 0) parser->is_dotted = is_one_of(parser, ".");
    parser->parts[parser->part_count++] = digits;
    /* 02/Jan/2024:03:04:05 and 2024-01-02-03.04.05 have a time, and 2024-01-02-05:00 an offset. */
    if (is_date_complete(parser) && parser->end - parser->cursor > (ptrdiff_t)strlen("-05:00"))
        (void)skip_separator(parser, ":-");
    return digits.digit_count != 3;
}

static bool read_offset(date_parser *parser) {
    bool is_negative = *parser->cursor++ == '-';
    number_token digits = read_number(parser);
    int64_t hours = digits.digit_count > 2 ? digits.value / 100 : digits.value;
    number_token minutes = {digits.digit_count > 2 ? digits.value % 100 : 0, 2};
    if (digits.digit_count <= 2 && skip_separator(parser, ":")) minutes = read_number(parser);
    if (parser->has_offset || digits.digit_count == 0 || digits.digit_count > 4 ||
        minutes.digit_count != 2 || hours > 23 || minutes.value > 59)
        return false;
    parser->has_zone = parser->has_offset = true;
    parser->offset_seconds = (is_negative ? -60 : 60) * (hours * 60 + minutes.value);
    return true;
}

/* Returns the 1-based index of the name that starts with `word` (3 letters or more), or 0. */
static unsigned find_name(const char *const *names, const char *word) {
    for (unsigned i = 0; strlen(word) >= 3 && names[i] != NULL; i++)
        if (strncmp(names[i], word, strlen(word)) == 0) return i + 1;
    return 0;
}

static bool read_zone_name(date_parser *parser, const char *word) {
    /* Other abbreviations, such as CST and IST, are ambiguous. */
    static const struct {
        const char *name;
        int64_t hours;
    } zones[] = {{"z", 0}, {"ut", 0}, {"utc", 0}, {"gmt", 0}, {"msk", 3}, {"msd", 4}};
    if (parser->has_offset)
        return strlen(word) <= strlen("CEST") && parser->cursor == parser->end; /* +0200 CEST */
    for (size_t i = 0;
         can_have_zone(parser) && !parser->has_zone && i < sizeof zones / sizeof *zones; i++) {
        parser->has_zone = strcmp(word, zones[i].name) == 0;
        if (!parser->has_zone) continue;
        parser->offset_seconds = zones[i].hours * 3600;
        return true;
    }
    return false;
}

static bool read_word(date_parser *parser) {
    static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", NULL};
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday",    NULL};
    char word[MAX_WORD_SIZE] = {0};
    for (size_t size = 0; parser->cursor < parser->end && to_lower_letter(*parser->cursor) != '\0';
         size++) {
        if (size + 1 == sizeof word) return false;
        word[size] = to_lower_letter(*parser->cursor++);
    }
    if (strcmp(word, "t") == 0)
        return is_date_complete(parser) && !parser->has_time && is_digit_at(parser, 0);
    if (strcmp(word, "am") == 0 || strcmp(word, "pm") == 0) {
        if (!parser->has_time || parser->hour > 12) return false;
        parser->hour = parser->hour % 12 + (*word == 'p' ? 12 : 0);
        return true;
    }
    unsigned month = find_name(months, word);
    if (month == 0) return find_name(weekdays, word) != 0 || read_zone_name(parser, word);
    if (parser->named_month != 0 || is_date_complete(parser)) return false;
    parser->named_month = month;
    parser->has_leading_month_name = parser->part_count == 0;
    return true;
}

static bool read_token(date_parser *parser) {
    if (is_digit_at(parser, 0)) return read_numeric_token(parser);
    if (to_lower_letter(*parser->cursor) != '\0') return read_word(parser);
    if (can_have_zone(parser) && is_one_of(parser, "+-") && is_digit_at(parser, 1))
        return read_offset(parser);
    /* Java and JavaScript print the zone's name after its offset. */
    if (parser->has_zone && is_one_of(parser, "[(")) {
        parser->cursor = parser->end;
        return parser->end[-1] == ']' || parser->end[-1] == ')';
    }
    bool is_separator = is_one_of(parser, parser->has_time ? " ," : " ,-/._");
    parser->cursor++;
    return is_separator && parser->cursor < parser->end;
}

static chs_date_order select_order(const date_parser *parser, chs_date_order configured_order) {
    if (parser->parts[0].digit_count == 4) return CHS_DATE_ORDER_YMD;
    if (parser->has_leading_month_name) return CHS_DATE_ORDER_DMY; /* day, year */
    bool ends_with_year = parser->parts[parser->part_count - 1].digit_count == 4;
    if (parser->named_month != 0)
        return configured_order == CHS_DATE_ORDER_YMD && !ends_with_year ? configured_order
                                                                         : CHS_DATE_ORDER_DMY;
    bool is_day_first =
        configured_order == CHS_DATE_ORDER_UNSET && parser->is_dotted && ends_with_year;
    return is_day_first ? CHS_DATE_ORDER_DMY : configured_order;
}

static chs_date_status resolve_date(date_parser *parser, chs_date_order configured_order,
                                    int64_t *days) {
    /* A year, or a year and a month, denotes its first day. */
    if (!is_date_complete(parser) && (parser->has_time || parser->parts[0].digit_count != 4))
        return CHS_DATE_INVALID;
    while (!is_date_complete(parser)) parser->parts[parser->part_count++] = (number_token){1, 1};
    chs_date_order order = select_order(parser, configured_order);
    if (order == CHS_DATE_ORDER_UNSET) return CHS_DATE_AMBIGUOUS;
    if (parser->named_month != 0) {
        parser->parts[2] = parser->parts[1];
        parser->parts[1] = (number_token){parser->named_month, 2};
    }
    number_token year = parser->parts[order == CHS_DATE_ORDER_YMD ? 0 : 2];
    number_token month = parser->parts[order == CHS_DATE_ORDER_MDY ? 0 : 1];
    number_token day = parser->parts[order == CHS_DATE_ORDER_YMD ? 2 : order == CHS_DATE_ORDER_MDY];
    if (year.digit_count == 2) year.value += year.value < CENTURY_PIVOT ? 2000 : 1900;
    if (year.digit_count < 2 || month.value < 1 || month.value > 12 || day.value < 1 ||
        day.value > 31)
        return CHS_DATE_INVALID;
    *days =
        chs_date_to_epoch_days((chs_date){year.value, (unsigned)month.value, (unsigned)day.value});
    return chs_epoch_days_to_date(*days).day == day.value ? CHS_DATE_VALID : CHS_DATE_INVALID;
}

chs_date_status chs_parse_date_text(chsink_bytes text, chs_date_order order,
                                    bool should_prefer_date, chsink_value *value) {
    if (text.size == 0) return CHS_DATE_INVALID;
    date_parser parser = {.cursor = text.data, .end = (const char *)text.data + text.size};
    if (!is_digit_at(&parser, 0) && to_lower_letter(*parser.cursor) == '\0')
        return CHS_DATE_INVALID;
    while (parser.cursor < parser.end)
        if (!read_token(&parser)) return CHS_DATE_INVALID;
    int64_t days = 0;
    chs_date_status status = resolve_date(&parser, order, &days);
    int64_t seconds =
        days * CHS_SECONDS_PER_DAY + parser.hour * 3600 + parser.seconds - parser.offset_seconds;
    *value = parser.has_time || (parser.has_zone && !should_prefer_date)
                 ? (chsink_value){parser.has_zone ? CHSINK_INSTANT : CHSINK_DATETIME,
                                  .as.time = {seconds, parser.nanos}}
                 : (chsink_value){CHSINK_DATE, .as.int64 = days};
    return status;
}
