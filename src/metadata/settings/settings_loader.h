/* Finds out which required settings a server accepts, and reads their effective values back. */
#pragma once

#include "metadata/settings/settings.h"

/* One attempt, at the session's endpoint. The result's exclusions include `exclusions`. */
chsink_status chs_settings_load(chs_session *session, chs_setting_exclusions exclusions,
                                chs_settings **settings, chsink_error *error);
