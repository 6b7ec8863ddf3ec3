/*
 * One chs_option_parser per option type; the comments give the type of `field`. No error message
 * contains a value that could be a secret.
 */
#pragma once

#include "config/option_table.h"

#define CHS_OPTION_PARSER(function)                                                                \
    chsink_status function(const chs_option *option, const char *key_suffix, const char *value,    \
                           void *field, chsink_error *error)

CHS_OPTION_PARSER(chs_parse_string_option);            /* const char * */
CHS_OPTION_PARSER(chs_parse_header_value_option);      /* const char * */
CHS_OPTION_PARSER(chs_parse_sql_option);               /* const char * */
CHS_OPTION_PARSER(chs_parse_integer_option);           /* int64_t */
CHS_OPTION_PARSER(chs_parse_size_option);              /* int64_t, in bytes */
CHS_OPTION_PARSER(chs_parse_duration_option);          /* int64_t, in milliseconds */
CHS_OPTION_PARSER(chs_parse_ratio_option);             /* double */
CHS_OPTION_PARSER(chs_parse_boolean_option);           /* bool */
CHS_OPTION_PARSER(chs_parse_choice_option);            /* int: an index into `info.type` */
CHS_OPTION_PARSER(chs_parse_date_format_option);       /* chs_date_order */
CHS_OPTION_PARSER(chs_parse_decimal_separator_option); /* bool: true for a comma */
CHS_OPTION_PARSER(chs_parse_names_option);             /* chs_string_list, like all below */
CHS_OPTION_PARSER(chs_parse_table_name_option);
CHS_OPTION_PARSER(chs_parse_urls_option);
CHS_OPTION_PARSER(chs_parse_shard_urls_option);
CHS_OPTION_PARSER(chs_parse_header_option);
CHS_OPTION_PARSER(chs_parse_setting_option);

/* Whether `text` is free of control characters. */
bool chs_is_valid_header_value(const char *text);
