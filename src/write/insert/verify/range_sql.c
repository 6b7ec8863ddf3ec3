#include "write/insert/verify/range_sql.h"

#include <inttypes.h>

#include "types/sql.h"
#include "types/values/calendar.h"
#include "types/values/zone.h"
#include "write/insert/verify/type_pairs.h"

/*
 * The server casts an integer above a Date's range as Unix seconds. An integer below this bound is
 * unlikely to be meant as seconds.
 */
#define MIN_PLAUSIBLE_SECONDS "100000000"

/*
 * The conversion of one scalar. `value` is an SQL expression for it, which never evaluates to NULL.
 */
typedef struct scalar_conversion {
    const chs_format_traits *traits;
    const chs_type *source;
    const chs_type *target;
    const char *value;
    chs_buffer *sql;
} scalar_conversion;

typedef struct int64_range {
    int64_t min;
    int64_t max;
} int64_range;

static int64_range get_range_in_seconds(const chs_type *type) {
    if (type->id == CHS_TYPE_DATE)
        return (int64_range){type->min * CHS_SECONDS_PER_DAY,
                             (type->max + 1) * CHS_SECONDS_PER_DAY - 1};
    int64_range seconds = {type->min, type->max};
    for (unsigned i = 0; i < type->scale; i++)
        seconds = (int64_range){seconds.min / 10, seconds.max / 10};
    return seconds;
}

static void append_out_of_range(const scalar_conversion *conversion, const char *function,
                                int64_range limits) {
    chs_buffer_printf(conversion->sql, "NOT (%s(%s) BETWEEN %" PRId64 " AND %" PRId64 ")", function,
                      conversion->value, limits.min, limits.max);
}

static void append_integer_overflow(const scalar_conversion *conversion, const char *function) {
    const chs_type *target = conversion->target;
    chs_buffer_printf(conversion->sql, "isNull(accurateCastOrNull(%s(%s), '%sInt%zu'))", function,
                      conversion->value, target->is_signed ? "" : "U", 8 * target->width);
}

static void append_float_overflow(const scalar_conversion *conversion, const char *function) {
    chs_buffer_printf(conversion->sql, "isFinite(%s(%s)) AND NOT isFinite(toFloat32(%s(%s)))",
                      function, conversion->value, function, conversion->value);
}

static void append_number_to_integer(const scalar_conversion *conversion) {
    const chs_type *source = conversion->source;
    const chs_type *target = conversion->target;
    if (source->id == CHS_TYPE_INT) {
        bool is_bit_cast = (conversion->traits->flags & CHS_LACKS_UNSIGNED) != 0;
        if (source->width == target->width
                ? source->is_signed == target->is_signed || is_bit_cast
                : source->width < target->width && (target->is_signed || !source->is_signed))
            return;
    }
    bool is_decimal = source->id == CHS_TYPE_DECIMAL;
    if (is_decimal)
        chs_buffer_printf(conversion->sql, "%s != trunc(%s) OR ", conversion->value,
                          conversion->value);
    append_integer_overflow(conversion, is_decimal ? "toInt256" : "");
}

static void append_number_to_decimal(const scalar_conversion *conversion) {
    const chs_type *source = conversion->source;
    unsigned digit_count = conversion->target->precision - conversion->target->scale;
    if (source->id == CHS_TYPE_FLOAT) {
        chs_buffer_printf(conversion->sql, "NOT (abs(%s) < 1e%u)", conversion->value, digit_count);
    } else if (source->id == CHS_TYPE_INT || source->precision - source->scale > digit_count) {
        chs_buffer_printf(conversion->sql, "abs(toInt256(%s)) >= toUInt256('1%.*d')",
                          conversion->value, (int)digit_count, 0);
    }
}

static void append_number_to_time(const scalar_conversion *conversion) {
    const chs_type *target = conversion->target;
    bool is_integer = conversion->source->id == CHS_TYPE_INT;
    bool is_raw = is_integer && (conversion->traits->flags & CHS_READS_RAW_INTEGERS) != 0;
    bool is_date = target->id == CHS_TYPE_DATE;
    if (is_integer && !target->is_signed && conversion->source->width == target->width &&
        (conversion->traits->flags & CHS_LACKS_UNSIGNED) != 0)
        return;
    append_out_of_range(conversion, is_integer ? "" : "toFloat64",
                        is_raw || is_date ? (int64_range){target->min, target->max}
                                          : get_range_in_seconds(target));
    if (is_date && !is_raw)
        chs_buffer_printf(conversion->sql,
                          " AND NOT (toFloat64(%s) BETWEEN " MIN_PLAUSIBLE_SECONDS " AND %" PRIu32
                          ")",
                          conversion->value, UINT32_MAX);
}

static void append_unknown_enum_value(const scalar_conversion *conversion) {
    bool is_by_label = conversion->source->id == CHS_TYPE_ENUM;
    chs_buffer_printf(conversion->sql, "%s(%s) NOT IN (", is_by_label ? "toString" : "toInt256",
                      conversion->value);
    for (size_t i = 0; i < conversion->target->label_count; i++) {
        const chs_enum_label *label = &conversion->target->labels[i];
        if (i > 0) chs_buffer_append_byte(conversion->sql, ',');
        if (is_by_label)
            chs_sql_append_literal(conversion->sql, label->text.data);
        else
            chs_buffer_printf(conversion->sql, "%d", label->number);
    }
    chs_buffer_append_byte(conversion->sql, ')');
}

static void append_number_condition(const scalar_conversion *conversion) {
    const chs_type *source = conversion->source;
    const chs_type *target = conversion->target;
    switch (target->id) {
    case CHS_TYPE_INT: append_number_to_integer(conversion); break;
    case CHS_TYPE_DECIMAL: append_number_to_decimal(conversion); break;
    case CHS_TYPE_DATE:
    case CHS_TYPE_DATETIME: append_number_to_time(conversion); break;
    case CHS_TYPE_ENUM: append_unknown_enum_value(conversion); break;
    case CHS_TYPE_BOOL:
        chs_buffer_printf(conversion->sql, "toFloat64(%s) NOT IN (0, 1)", conversion->value);
        break;
    case CHS_TYPE_FLOAT:
        if (target->width < sizeof(double) && source->width >= sizeof(double) &&
            (source->id == CHS_TYPE_FLOAT || source->width > sizeof(double)))
            append_float_overflow(conversion, "toFloat64");
        break;
    case CHS_TYPE_IP:
        if (target->width == sizeof(uint32_t) && source->width > sizeof(uint32_t))
            append_out_of_range(conversion, "toFloat64", (int64_range){0, UINT32_MAX});
        break;
    default: break;
    }
}

static void append_time_condition(const scalar_conversion *conversion) {
    const chs_type *target = conversion->target;
    if (target->id == CHS_TYPE_INT) append_integer_overflow(conversion, "toInt64");
    if (target->id != CHS_TYPE_DATE && target->id != CHS_TYPE_DATETIME) return;
    int64_range limits = get_range_in_seconds(target);
    if (conversion->source->id == CHS_TYPE_DATE) {
        /* In zones east of UTC, 1970-01-01 starts before the range of DateTime. */
        bool starts_day_later = target->id == CHS_TYPE_DATETIME && limits.min == 0 &&
                                chs_zone_local_to_utc(target->zone, 0) < 0;
        limits = (int64_range){limits.min / CHS_SECONDS_PER_DAY + starts_day_later,
                               limits.max / CHS_SECONDS_PER_DAY};
    }
    append_out_of_range(conversion, "toInt64", limits);
}

static void append_date_literal(chs_buffer *sql, int64_t seconds) {
    chs_date date = chs_epoch_days_to_date(seconds / CHS_SECONDS_PER_DAY);
    chs_buffer_printf(sql, "'%04d-%02d-%02d'", (int)date.year, (int)date.month, (int)date.day);
}

/*
 * Matches invalid dates and times, which the server would clamp or roll over, and ambiguous ones
 * such as 01/12/2024.
 */
static void append_text_to_time(const scalar_conversion *conversion) {
    static const char invalid_pattern[] =
        "^\\d\\d?[/.-]\\d\\d?[/.-]\\d\\d|^\\d{4}-(00|1[3-9]|[2-9]\\d|02-30|(0[2469]|11)-31|"
        "\\d\\d-(00|3[2-9]|[4-9]\\d)|\\d\\d-\\d\\d[ T](2[4-9]|[3-9]\\d|(\\d\\d:){1,2}[6-9]\\d))";
    static const char leap_year_pattern[] =
        "^(\\d\\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)";
    chs_buffer *sql = conversion->sql;
    const char *value = conversion->value;
    int64_range limits = get_range_in_seconds(conversion->target);
    chs_buffer_printf(sql, "match(%s, ", value);
    chs_sql_append_literal(sql, invalid_pattern);
    chs_buffer_printf(sql, ") OR (substring(%s, 5, 6) = '-02-29' AND NOT match(%s, ", value, value);
    chs_sql_append_literal(sql, leap_year_pattern);
    chs_buffer_printf(sql,
                      ")) OR (match(%s, '^[0-9]{4}-[0-9]{2}-[0-9]{2}') AND NOT (substring(%s, 1, "
                      "10) BETWEEN ",
                      value, value);
    append_date_literal(sql, limits.min);
    chs_buffer_append_string(sql, " AND ");
    append_date_literal(sql, limits.max);
    chs_buffer_append_string(sql, "))");
    if (conversion->target->id != CHS_TYPE_DATETIME ||
        conversion->target->width != sizeof(uint32_t))
        return;
    /* Text readers treat 13 digits as milliseconds, but an SQL number is always seconds. */
    chs_buffer_printf(sql, " OR (NOT (toInt64OrZero(%s) BETWEEN 0 AND %" PRIu32 ")", value,
                      UINT32_MAX);
    if (conversion->traits->widening != CHS_WIDEN_SQL)
        chs_buffer_printf(sql, " AND length(%s) NOT IN (13, 14)", value);
    chs_buffer_append_byte(sql, ')');
}

static void append_text_condition(const scalar_conversion *conversion) {
    const chs_type *target = conversion->target;
    chs_buffer *sql = conversion->sql;
    if (!chs_type_is_scalar(target) || target->id == CHS_TYPE_STRING ||
        target->id == CHS_TYPE_FIXED_STRING)
        return;
    chs_buffer_printf(sql, "%s NOT IN ('', '\\\\N', 'NULL', 'null')", conversion->value);
    /* A string may also hold these types in binary form. */
    if (target->width >= 2 * sizeof(uint64_t) || target->id == CHS_TYPE_IP)
        chs_buffer_printf(sql, " AND length(%s) != %zu", conversion->value, target->width);
    chs_buffer_append_string(sql, " AND (0");
    if (chs_declares_types(conversion->traits)) {
        /* The server stores NULL for text that it cannot cast to a Nullable type. */
        chs_buffer type = {0};
        chs_buffer_printf(&type, "Nullable(%s)", target->name);
        chs_buffer_printf(sql, " OR isNull(CAST(%s, ", conversion->value);
        chs_sql_append_literal(sql, chs_buffer_get_string(&type));
        chs_buffer_append_string(sql, "))");
        sql->has_failed |= type.has_failed;
        chs_buffer_free(&type);
    }
    chs_buffer_append_string(sql, " OR ");
    if (target->id == CHS_TYPE_INT && target->width < 4 * sizeof(uint64_t))
        append_integer_overflow(conversion, "toInt256OrZero");
    else if (target->id == CHS_TYPE_FLOAT && target->width < sizeof(double))
        append_float_overflow(conversion, "toFloat64OrZero");
    else if (target->id == CHS_TYPE_DATE || target->id == CHS_TYPE_DATETIME)
        append_text_to_time(conversion);
    else
        chs_buffer_append_byte(sql, '0');
    chs_buffer_append_byte(sql, ')');
}

static void append_scalar_condition(const scalar_conversion *conversion) {
    chs_type_id id = conversion->source->id;
    bool is_same_type = strcmp(conversion->source->name, conversion->target->name) == 0;
    if (id == CHS_TYPE_ENUM) {
        if (conversion->target->id == CHS_TYPE_ENUM && !is_same_type)
            append_unknown_enum_value(conversion);
    } else if ((conversion->traits->flags & CHS_REQUIRES_EQUAL_TYPES) != 0) {
        return;
    } else if (id == CHS_TYPE_INT || id == CHS_TYPE_FLOAT || id == CHS_TYPE_DECIMAL) {
        append_number_condition(conversion);
    } else if (id == CHS_TYPE_DATE || id == CHS_TYPE_DATETIME) {
        /*
         * A document's dates and timestamps can exceed the range of the types that DESCRIBE
         * reports.
         */
        if (chs_declares_types(conversion->traits)) append_time_condition(conversion);
    } else if (id == CHS_TYPE_STRING) {
        append_text_condition(conversion);
    }
}

/* The location of a value inside its field. */
typedef struct value_path {
    const char *sql;
    unsigned depth;
    bool has_default; /* NULL takes the column's DEFAULT */
} value_path;

static void append_nullable_condition(const chs_format_traits *traits, const chs_type *source,
                                      const chs_type *target, value_path path, chs_buffer *sql) {
    const chs_type *scalar = chs_type_unwrap(target);
    bool is_nullable = chs_type_is_nullable(source);
    chs_buffer value = {0};
    chs_buffer condition = {0};
    chs_buffer_printf(&value, is_nullable ? "assumeNotNull(%s)" : "%s", path.sql);
    append_scalar_condition(&(scalar_conversion){traits, chs_type_unwrap(source), scalar,
                                                 chs_buffer_get_string(&value), &condition});
    bool rejects_null = is_nullable && !chs_type_is_nullable(target) && !path.has_default &&
                        scalar->id == CHS_TYPE_ENUM && chs_enum_find_by_number(scalar, 0) == NULL;
    if (condition.size == 0 && rejects_null) chs_buffer_append_byte(&condition, '0');
    if (condition.size > 0 && is_nullable)
        chs_buffer_printf(sql, "if(isNull(%s), %d, %s)", path.sql, rejects_null,
                          chs_buffer_get_string(&condition));
    else
        chs_buffer_append_string(sql, chs_buffer_get_string(&condition));
    sql->has_failed |= value.has_failed || condition.has_failed;
    chs_buffer_free(&value);
    chs_buffer_free(&condition);
}

static void append_condition(const chs_format_traits *traits, const chs_type *source,
                             const chs_type *target, value_path path, chs_buffer *sql) {
    if (!chs_are_matching_containers(source, target)) {
        append_nullable_condition(traits, source, target, path, sql);
        return;
    }
    source = chs_type_unwrap(source);
    target = chs_type_unwrap(target);
    size_t initial_size = sql->size;
    chs_buffer element = {0};
    chs_buffer condition = {0};
    for (size_t i = 0; i < source->child_count && !element.has_failed && !condition.has_failed;
         i++) {
        ptrdiff_t child = chs_find_target_child(source, target, i);
        if (child == CHS_UNMATCHED) continue;
        element.size = condition.size = 0;
        if (source->id == CHS_TYPE_TUPLE)
            chs_buffer_printf(&element, "tupleElement(assumeNotNull(%s), %zu)", path.sql, i + 1);
        else
            chs_buffer_printf(&element, "_chsink_%u", path.depth);
        append_condition(traits, &source->children[i], &target->children[child],
                         (value_path){chs_buffer_get_string(&element), path.depth + 1, false},
                         &condition);
        if (condition.size == 0) continue;
        if (sql->size > initial_size) chs_buffer_append_string(sql, " OR ");
        if (source->id == CHS_TYPE_TUPLE)
            chs_buffer_printf(sql, "(isNotNull(%s) AND (%s))", path.sql,
                              chs_buffer_get_string(&condition));
        else
            chs_buffer_printf(sql, "arrayExists(%s -> %s, %s(%s))", chs_buffer_get_string(&element),
                              chs_buffer_get_string(&condition),
                              source->id == CHS_TYPE_ARRAY ? ""
                              : i == 0                     ? "mapKeys"
                                                           : "mapValues",
                              path.sql);
    }
    sql->has_failed |= element.has_failed || condition.has_failed;
    chs_buffer_free(&element);
    chs_buffer_free(&condition);
}

void chs_append_range_condition(const chs_format_traits *traits, const chs_mapped_field *field,
                                chs_buffer *sql) {
    if (field->type == NULL) return;
    chs_buffer name = {0};
    chs_sql_append_identifier(&name, field->name);
    append_condition(
        traits, field->type, field->column->type,
        (value_path){chs_buffer_get_string(&name), 0, chs_schema_column_has_default(field->column)},
        sql);
    sql->has_failed |= name.has_failed;
    chs_buffer_free(&name);
}
