# From kt_list_idle_states, which gives names first: a row for each idle state, summed over the CPUs that have it.
{
    colon = index($0, ":"); text = substr($0, colon + 1)
    split(substr($0, 1, colon - 1), path, "/"); state = path[6] path[8]
}
path[9] == "name" { name[state] = text; cpus[text]++; next }
path[9] == "latency" { latency[name[state]] = text; next }
{ sum[name[state], path[9]] += text }
END {
    for (state in cpus) printf "%.0f above=%.0f usage=%.0f latency_us=%.0f cpus=%.0f name=%s\n", sum[state, "above"], sum[state, "above"], sum[state, "usage"], latency[state], cpus[state], state
}
