/*
 * Functions of dates and times. Outside the range of its result type, or of the server's calendar,
 * a function clamps or wraps depending on the release and the settings, so such values are inexact.
 */
#include "format/expression/node.h"
#include "types/values/calendar.h"

enum { SECONDS_PER_HOUR = 3600, DAYS_PER_WEEK = 7 };

static const chs_node_type DATE_TYPE = {.id = CHS_TYPE_DATE, .width = 2};

static int64_t floor_modulo(int64_t value, int64_t divisor) {
    return value - chs_floor_divide(value, divisor) * divisor;
}

static int64_t get_same_day(int64_t day) { return day; }
static int64_t get_year(int64_t day) { return chs_epoch_days_to_date(day).year; }
static int64_t get_month(int64_t day) { return chs_epoch_days_to_date(day).month; }
static int64_t get_day_of_month(int64_t day) { return chs_epoch_days_to_date(day).day; }
/* 1970-01-01 was a Thursday. */
static int64_t get_day_of_week(int64_t day) { return floor_modulo(day + 3, DAYS_PER_WEEK) + 1; }
static int64_t get_monday(int64_t day) { return day - floor_modulo(day + 3, DAYS_PER_WEEK); }
static int64_t get_sunday(int64_t day) { return day - floor_modulo(day + 4, DAYS_PER_WEEK); }
static int64_t get_month_start(int64_t day) { return day - get_day_of_month(day) + 1; }
static int64_t get_year_month(int64_t day) { return get_year(day) * 100 + get_month(day); }

static int64_t get_year_month_day(int64_t day) {
    return get_year_month(day) * 100 + get_day_of_month(day);
}

static int64_t get_quarter_start(int64_t day) {
    chs_date date = chs_epoch_days_to_date(day);
    return chs_date_to_epoch_days((chs_date){date.year, (date.month - 1) / 3 * 3 + 1, 1});
}

static int64_t get_year_start(int64_t day) {
    return chs_date_to_epoch_days((chs_date){get_year(day), 1, 1});
}

static inline void divide_values(uint64_t *values, size_t count, int64_t divisor) {
    for (size_t i = 0; i < count; i++)
        values[i] = (uint64_t)chs_floor_divide((int64_t)values[i], divisor);
}

/* Converts the argument's values to seconds since 1970, within the server's calendar. */
static bool convert_to_seconds(const chs_node *node, uint64_t *values, size_t count) {
    chs_node_type type = node->arguments[0]->type;
    bool is_exact = true;
    if (type.id == CHS_TYPE_DATE) {
        for (size_t i = 0; i < count; i++) values[i] *= CHS_SECONDS_PER_DAY;
    } else if (type.id == CHS_TYPE_FLOAT) {
        for (size_t i = 0; i < count; i++) {
            double seconds = 0;
            memcpy(&seconds, &values[i], sizeof seconds);
            values[i] = seconds >= 0 && seconds <= UINT32_MAX ? (uint64_t)seconds : INT64_MAX;
        }
    } else if (type.scale == 3) { /* a constant divisor compiles to a multiplication */
        divide_values(values, count, 1000);
    } else if (type.scale > 0) {
        divide_values(values, count, chs_powers_of_ten[type.scale]);
    }
    /* Some releases round a negative DateTime64 toward zero. A small number can count days. */
    int64_t min = type.id == CHS_TYPE_DATE ? CHS_EPOCH_SECOND_1900 : 0;
    int64_t max = CHS_EPOCH_SECOND_2300 - CHS_SECONDS_PER_DAY;
    if (type.id != CHS_TYPE_DATE && type.id != CHS_TYPE_DATETIME) {
        min = node->type.id == CHS_TYPE_DATE ? UINT16_MAX + 1 : 0;
        max = UINT32_MAX;
    }
    for (size_t i = 0; i < count; i++) {
        if ((int64_t)values[i] >= min && (int64_t)values[i] <= max) continue;
        values[i] = 0;
        is_exact = false;
    }
    return is_exact;
}

/* Replaces the values that the node's unsigned type cannot hold with zero. */
static bool check_result_range(const chs_node *node, uint64_t *values, size_t count) {
    bool is_exact = true;
    for (size_t i = 0; i < count; i++) {
        if (values[i] >> (8 * node->type.width) == 0) continue;
        values[i] = 0;
        is_exact = false;
    }
    return is_exact;
}

static bool apply_day_function(const chs_node *node, uint64_t *values, size_t count) {
    bool is_exact = convert_to_seconds(node, values, count);
    const chs_zone *zone = node->arguments[0]->type.id == CHS_TYPE_DATE ? NULL : node->zone;
    int64_t previous_day = INT64_MIN;
    uint64_t result = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t day =
            chs_floor_divide(chs_zone_utc_to_local(zone, (int64_t)values[i]), CHS_SECONDS_PER_DAY);
        if (day != previous_day) result = (uint64_t)node->map_day(day);
        previous_day = day;
        values[i] = result;
    }
    return check_result_range(node, values, count) && is_exact;
}

static bool apply_hour(const chs_node *node, uint64_t *values, size_t count) {
    bool is_exact = convert_to_seconds(node, values, count);
    for (size_t i = 0; i < count; i++) {
        int64_t local = chs_zone_utc_to_local(node->zone, (int64_t)values[i]);
        values[i] = (uint64_t)floor_modulo(local, CHS_SECONDS_PER_DAY) / SECONDS_PER_HOUR;
    }
    return is_exact;
}

/* Returns the instant at which the interval of `step` seconds around `seconds` starts. */
static int64_t round_instant(const chs_zone *zone, int64_t seconds, int64_t step, bool *is_exact) {
    int64_t local = chs_zone_utc_to_local(zone, seconds);
    if (step < SECONDS_PER_HOUR) { /* the server rounds minutes in UTC */
        *is_exact &= (local - seconds) % 60 == 0;
        return seconds - floor_modulo(seconds, step);
    }
    int64_t remainder = floor_modulo(local, step);
    if (step == SECONDS_PER_HOUR) {
        /* On the day of a shift by half an hour, the server counts hours from midnight. */
        *is_exact &=
            (local - chs_zone_utc_to_local(zone, seconds - CHS_SECONDS_PER_DAY)) % step == 0;
        return seconds - remainder;
    }
    int64_t start = chs_zone_local_to_utc(zone, local - remainder);
    *is_exact &= chs_zone_utc_to_local(zone, start) == local - remainder; /* midnight exists */
    return start;
}

/* Rounds down to a multiple of `number` seconds. A date becomes its first instant. */
static bool apply_rounding(const chs_node *node, uint64_t *values, size_t count) {
    bool is_exact = convert_to_seconds(node, values, count);
    bool is_date = node->arguments[0]->type.id == CHS_TYPE_DATE;
    int64_t step = is_date ? CHS_SECONDS_PER_DAY : (int64_t)node->number;
    for (size_t i = 0; i < count && step > 1; i++) {
        int64_t seconds = (int64_t)values[i];
        if (is_date) seconds = chs_zone_local_to_utc(node->zone, seconds + step / 2);
        values[i] = (uint64_t)round_instant(node->zone, seconds, step, &is_exact);
    }
    return check_result_range(node, values, count) && is_exact;
}

static bool apply_identity(const chs_node *node, uint64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++) values[i] = chs_wrap_to_type(values[i], node->type);
    return true;
}

typedef struct date_function {
    const char *name;
    const char *unit; /* for which dateTrunc and toStartOfInterval are this function */
    int64_t (*map_day)(int64_t epoch_day);
    size_t integer_width; /* of the result; 0 for a Date or a DateTime */
    unsigned step_seconds;
    bool accepts_numbers;
} date_function;

static const date_function FUNCTIONS[] = {
    {"toDate", .map_day = get_same_day, .accepts_numbers = true},
    {"toMonday", "week", .map_day = get_monday},
    {"toStartOfWeek", .map_day = get_sunday},
    {"toStartOfMonth", "month", .map_day = get_month_start},
    {"toStartOfQuarter", "quarter", .map_day = get_quarter_start},
    {"toStartOfYear", "year", .map_day = get_year_start},
    {"toYear", .map_day = get_year, .integer_width = 2},
    {"toMonth", .map_day = get_month, .integer_width = 1},
    {"toDayOfMonth", .map_day = get_day_of_month, .integer_width = 1},
    {"toDayOfWeek", .map_day = get_day_of_week, .integer_width = 1},
    {"toYYYYMM", .map_day = get_year_month, .integer_width = 4},
    {"toYYYYMMDD", .map_day = get_year_month_day, .integer_width = 4},
    {"toHour", .integer_width = 1},
    {"toStartOfDay", "day", .step_seconds = CHS_SECONDS_PER_DAY},
    {"toStartOfHour", "hour", .step_seconds = SECONDS_PER_HOUR},
    {"toStartOfFifteenMinutes", .step_seconds = 900},
    {"toStartOfTenMinutes", .step_seconds = 600},
    {"toStartOfFiveMinutes", .step_seconds = 300},
    {"toStartOfMinute", "minute", .step_seconds = 60},
    {"toDateTime", .step_seconds = 1, .accepts_numbers = true},
    {"fromUnixTimestamp", .step_seconds = 1, .accepts_numbers = true},
    {"toUnixTimestamp", .integer_width = 4, .step_seconds = 1},
};
enum { FUNCTION_COUNT = sizeof FUNCTIONS / sizeof FUNCTIONS[0] };

static bool is_string_constant(const chs_node *node) {
    return node->kind == CHS_NODE_CONSTANT && chs_node_is_string(node);
}

static bool load_zone(chs_compiler *compiler, const char *name, const chs_zone **zone) {
    if (name == NULL) {
        name = chs_schema_get_rules(compiler->key->schema)->server_timezone;
        compiler->key->uses_server_timezone = true;
    }
    if (chs_zone_is_utc(name)) return true;
    const chsink_result *rules = NULL;
    compiler->status = compiler->zone_query(compiler->context, chs_zone_rules_query, name, &rules,
                                            compiler->error);
    if (compiler->status == CHSINK_OK)
        compiler->status =
            chs_zone_parse_rules(rules, &compiler->key->arena, zone, compiler->error);
    return compiler->status == CHSINK_OK;
}

/* Removes a last argument that names a time zone. Returns it, or else that of the first one. */
static const char *take_timezone(chs_node *call) {
    if (call->argument_count > 1 && is_string_constant(call->arguments[call->argument_count - 1]))
        return call->arguments[--call->argument_count]->bytes.data;
    return call->arguments[0]->type.timezone;
}

static bool bind_function(chs_compiler *compiler, chs_node *call, const date_function *function) {
    if (call->argument_count == 0) return chs_reject_arguments(compiler, call);
    const char *timezone = take_timezone(call);
    call->map_day = function->map_day;
    if (call->map_day == get_sunday && call->argument_count == 2 &&
        call->arguments[1]->kind == CHS_NODE_CONSTANT && chs_node_is_integer(call->arguments[1])) {
        uint64_t mode = call->arguments[--call->argument_count]->number;
        if (mode % 2 == 1) call->map_day = get_monday;
    }
    const chs_node *argument = call->arguments[0];
    bool is_date = argument->type.id == CHS_TYPE_DATE;
    bool is_number = chs_node_is_integer(argument) || (argument->type.id == CHS_TYPE_FLOAT &&
                                                       argument->type.width == sizeof(double));
    if (call->argument_count != 1 || !(is_date || argument->type.id == CHS_TYPE_DATETIME ||
                                       (is_number && function->accepts_numbers)))
        return chs_reject_arguments(compiler, call);

    call->number = function->step_seconds;
    call->transform = call->map_day != NULL ? apply_day_function
                      : call->number > 0    ? apply_rounding
                                            : apply_hour;
    if (function->integer_width > 0)
        call->type = chs_make_integer_type(function->integer_width, false);
    else if (call->map_day != NULL)
        call->type = DATE_TYPE;
    else
        call->type = (chs_node_type){.id = CHS_TYPE_DATETIME, .width = 4, .timezone = timezone};
    bool needs_zone = is_date ? call->map_day == NULL : call->number != 1;
    return !needs_zone || load_zone(compiler, timezone, &call->zone);
}

/* dateTrunc('unit', value[, zone]) and toStartOfInterval(value, INTERVAL 1 unit[, zone]). */
static bool bind_truncation(chs_compiler *compiler, chs_node *call, size_t unit_index) {
    if (call->argument_count < 2) return chs_reject_arguments(compiler, call);
    const chs_node *unit = call->arguments[unit_index];
    const char *unit_name = is_string_constant(unit)          ? unit->bytes.data
                            : unit->kind == CHS_NODE_INTERVAL ? unit->name
                                                              : "";
    call->argument_count--;
    for (size_t i = unit_index; i < call->argument_count; i++)
        call->arguments[i] = call->arguments[i + 1];
    for (size_t i = 0; i < FUNCTION_COUNT; i++)
        if (FUNCTIONS[i].unit != NULL && strcasecmp(FUNCTIONS[i].unit, unit_name) == 0)
            return bind_function(compiler, call, &FUNCTIONS[i]);
    return chs_reject_arguments(compiler, call);
}

static bool bind_interval(chs_compiler *compiler, chs_node *call) {
    if (call->argument_count != 1 || call->arguments[0]->kind != CHS_NODE_CONSTANT ||
        call->arguments[0]->number != 1)
        return chs_compiler_reject(compiler, "only intervals of one unit are supported");
    call->kind = CHS_NODE_INTERVAL;
    call->type = (chs_node_type){.id = CHS_TYPE_TUPLE};
    call->name += strlen("toInterval");
    return true;
}

/* Conversions between an Int64 and a DateTime64(3), which have the same bits. */
static bool bind_milliseconds(chs_compiler *compiler, chs_node *call, bool is_to_datetime) {
    if (call->argument_count == 0) return chs_reject_arguments(compiler, call);
    const char *timezone = take_timezone(call);
    const chs_node *argument = call->arguments[0];
    call->transform = apply_identity;
    call->type = is_to_datetime ? (chs_node_type){CHS_TYPE_DATETIME, 8, true, 3, timezone}
                                : chs_make_integer_type(8, true);
    bool is_supported = is_to_datetime
                            ? chs_node_is_integer(argument)
                            : argument->type.id == CHS_TYPE_DATETIME && argument->type.scale == 3;
    return (call->argument_count == 1 && is_supported) || chs_reject_arguments(compiler, call);
}

bool chs_bind_date_function(chs_compiler *compiler, chs_node *call) {
    const char *name = call->name;
    for (size_t i = 0; i < FUNCTION_COUNT; i++)
        if (strcmp(name, FUNCTIONS[i].name) == 0)
            return bind_function(compiler, call, &FUNCTIONS[i]);
    if (strcasecmp(name, "dateTrunc") == 0 || strcasecmp(name, "date_trunc") == 0)
        return bind_truncation(compiler, call, 0);
    if (strcmp(name, "toStartOfInterval") == 0) return bind_truncation(compiler, call, 1);
    if (chs_has_prefix(name, "toInterval")) return bind_interval(compiler, call);
    if (strcmp(name, "fromUnixTimestamp64Milli") == 0)
        return bind_milliseconds(compiler, call, true);
    return strcmp(name, "toUnixTimestamp64Milli") == 0 && bind_milliseconds(compiler, call, false);
}
