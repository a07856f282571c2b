// Finds the lowest bin of each tally down to which its windows are wanted and fit its quota. A thread does one tally.

#include "grid"
#include "tallies"

@group(0) @binding(0) var<uniform> selection: SelectParameters;
@group(0) @binding(1) var<storage> quotas: array<Quota>;
@group(0) @binding(2) var<storage, read_write> list: array<u32>;

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let index = thread_index(thread);
    if index >= selection.tallies {
        return;
    }
    let quota = quotas[index];
    let tally = selection.first_tally + index * {{ TALLY_WORDS }}u;
    let count = list[tally + TALLY_COUNT];
    if count == 0u || (count <= quota.hits && quota.margin > lower_edge(BINS)) {
        return;
    }
    let reserves = count > quota.hits && quota.reserve > 0u && quota.hits >= 2u * quota.reserve;
    list[tally + TALLY_RESERVES] = u32(reserves);
    let room = quota.hits - select(0u, quota.reserve, reserves);
    var floor = BINS - 1u;
    while floor > 0u && list[tally + TALLY_BINS + floor] == 0u {
        floor--;
    }
    let lowest = bin_of(lower_edge(floor) - quota.margin);
    var total = list[tally + TALLY_BINS + floor];
    // Where even the best bin is too full, as on a blank image, a sample of it fills half the room.
    list[tally + TALLY_THINNING] = select(0u, 2u * (total / room + 1u), total > room);
    for (; floor > lowest; floor--) {
        total += list[tally + TALLY_BINS + floor - 1u];
        if total > room {
            break;
        }
    }
    list[tally + TALLY_FLOOR] = floor;
}
