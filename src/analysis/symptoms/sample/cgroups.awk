# From kt_list_cgroups: a row for each cgroup that has a CPU quota.
{ name = $0; sub(/\/cpu\.stat:[^\/]*$/, "", name); sub(/^\/sys\/fs\/cgroup\/*/, "/", name) }
/:nr_periods [0-9]+$/ { periods[name] = $NF }
/:nr_throttled [0-9]+$/ { throttled[name] = $NF }
END { for (name in periods) printf "%.0f throttled=%.0f periods=%.0f name=%s\n", throttled[name], throttled[name], periods[name], name }
