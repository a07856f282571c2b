// The list of hits: their count, the hits, and then the tallies. The importer binds it as `list`.
// A tally is a histogram of the values that answer one query on one piece of a pyramid. It tells which of them fit.

const TALLY_COUNT = 0u;
// The lowest bin that is listed. Of its windows, one in so many is listed.
const TALLY_FLOOR = 1u;
const TALLY_THINNING = 2u;
// Whether a position with no listed window lists its best one.
const TALLY_RESERVES = 3u;
const TALLY_BINS = 4u;
const BINS = {{ TALLY_WORDS }}u - TALLY_BINS;

// Bins are finest just above the threshold: 32 for each doubling of this plus the excess over it.
const FIRST_EDGE = 0.25;

fn bin_of(excess: f32) -> u32 {
    return min((bitcast<u32>(FIRST_EDGE + max(excess, 0.0)) - bitcast<u32>(f32(FIRST_EDGE))) >> 18u, BINS - 1u);
}

fn lower_edge(bin: u32) -> f32 {
    return bitcast<f32>(bitcast<u32>(f32(FIRST_EDGE)) + (bin << 18u)) - FIRST_EDGE;
}
