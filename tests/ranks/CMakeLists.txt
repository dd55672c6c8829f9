warpspy_suite(ranks warpspy_ctl)
