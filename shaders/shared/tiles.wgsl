// Where spectra are. A pair holds one frequency of two channels, in 16-bit fixed point.

const FREQUENCIES = 128u;
const CHANNEL_PAIRS = {{ CHANNELS // 2 }}u;
// Neighbouring threads multiply neighbouring frequencies where they share a transform, and else neighbouring tiles.
const SIDE_BY_SIDE = {{ 1 if shared_units else 8 }}u;
const PAIR_STRIDE = {{ "FREQUENCIES" if shared_units else "1u" }};
const FREQUENCY_STRIDE = {{ "1u" if shared_units else "SIDE_BY_SIDE * CHANNEL_PAIRS" }};

fn spectrum_index(tile: u32, channel_pair: u32, frequency: u32) -> u32 {
    let first = (tile / SIDE_BY_SIDE * SIDE_BY_SIDE * FREQUENCIES + tile % SIDE_BY_SIDE) * CHANNEL_PAIRS;
    return first + channel_pair * PAIR_STRIDE + frequency * FREQUENCY_STRIDE;
}
