warpspy_suite(core warpspy_ctl)
