package sandbox

// tableFunctions may stand in a FROM clause.
const tableFunctions = " generate_series range unnest "

// functions are those that compute a value from their arguments or the clock. Left
// out are all that read settings, files or statistics, that change anything, and
// that make a large value from a small one, such as repeat.
const functions = " " +
	// Operators, and what the parser writes for special syntax.
	"+ - * / // % ** ^ & | ~ << >> || @ ^@ ~~ !~~ ~~* !~~* ~~~ && @> <@ ->> " +
	"like_escape not_like_escape ilike_escape not_ilike_escape count_star row list_value struct_pack list_apply " +
	// Aggregates.
	"any_value approx_count_distinct approx_quantile arbitrary arg_max arg_min argmax argmin array_agg avg bit_and " +
	"bit_or bit_xor bool_and bool_or corr count count_if countif covar_pop covar_samp entropy favg first fsum geomean " +
	"group_concat histogram kurtosis last list listagg mad max max_by mean median min min_by mode product quantile " +
	"quantile_cont quantile_disc regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy " +
	"regr_syy sem skewness stddev stddev_pop stddev_samp string_agg sum var_pop var_samp variance weighted_avg " +
	// Windows.
	"cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number " +
	// Numbers.
	"abs acos asin atan atan2 cbrt ceil ceiling cos cot degrees divide exp floor gcd greatest isfinite isinf isnan " +
	"lcm least ln log log10 log2 mod pi pow power radians random round round_even sign sin sqrt tan trunc xor " +
	// Text.
	"ascii char_length character_length chr concat concat_ws contains damerau_levenshtein ends_with hamming hash hex " +
	"instr jaccard jaro_similarity jaro_winkler_similarity lcase left len length levenshtein lower ltrim md5 " +
	"nfc_normalize octet_length position prefix regexp_escape regexp_extract regexp_extract_all regexp_full_match " +
	"regexp_matches regexp_replace regexp_split_to_array replace reverse right rtrim sha1 sha256 split split_part " +
	"starts_with str_split string_split string_split_regex string_to_array strip_accents strlen strpos substr " +
	"substring suffix translate trim ucase unicode upper url_decode url_encode " +
	// Dates and times.
	"age century current_date current_localtime current_localtimestamp date_add date_diff date_part date_sub " +
	"date_trunc datediff datepart datesub datetrunc day dayname dayofmonth dayofweek dayofyear decade epoch epoch_ms " +
	"epoch_us get_current_time get_current_timestamp hour isodow isoyear julian last_day make_date make_time " +
	"make_timestamp make_timestamptz microsecond millisecond minute month monthname now quarter second strftime " +
	"strptime time_bucket timezone to_centuries to_days to_decades to_hours to_microseconds to_millennia " +
	"to_milliseconds to_minutes to_months to_quarters to_seconds to_timestamp to_weeks to_years today try_strptime " +
	"week weekday weekofyear year yearweek " +
	// Lists, structs and JSON.
	"array_contains array_length array_slice array_to_string cardinality flatten json json_array json_array_length " +
	"json_contains json_exists json_extract json_extract_string json_group_array json_group_object json_keys " +
	"json_object json_type json_valid json_value list_append list_avg list_concat list_contains list_distinct " +
	"list_extract list_filter list_has_all list_has_any list_intersect list_max list_min list_position list_prepend " +
	"list_reverse list_slice list_sort list_sum list_transform map map_extract map_keys map_values struct_extract " +
	"to_json unnest " +
	"nullif typeof "
