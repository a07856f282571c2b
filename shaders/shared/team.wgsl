// A team of threads shares one hypothesis: a workgroup on a GPU, and a single thread on a software adapter.

#include "grid"

#if shared_units
const TEAM = LANES;

var<workgroup> terms: array<vec4f, LANES>;
var<workgroup> partial_sums: array<vec4f, 8>;

fn team_index(thread: Thread) -> u32 {
    return group_index(thread);
}

// All members call it together, and all get the sum.
fn team_sum(thread: Thread, term: vec4f) -> vec4f {
    terms[thread.lane] = term;
    workgroupBarrier();
    if thread.lane < 8u {
        partial_sums[thread.lane] = {% for k in range(0, lanes, 8) %}terms[thread.lane + {{ k }}u]{{ " + " if not loop.last }}{% endfor %};
    }
    workgroupBarrier();
    return {% for k in range(8) %}partial_sums[{{ k }}]{{ " + " if not loop.last }}{% endfor %};
}
#else
const TEAM = 1u;

fn team_index(thread: Thread) -> u32 {
    return thread_index(thread);
}

fn team_sum(thread: Thread, term: vec4f) -> vec4f {
    return term;
}
#endif
