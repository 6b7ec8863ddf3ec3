/* The commit of an overwrite: replaces the target's partitions with those of staging tables. */
#pragma once

#include "client/session.h"

/*
 * One attempt, which may be repeated after any outcome. It leaves `staging_tables` unchanged, and
 * drops the other staging tables of their job if it succeeds.
 */
chsink_status chs_replace_partitions(chs_session *session, const chs_string_list *staging_tables,
                                     chsink_error *error);
