// The matrix products of the template search. A thread does a block of 2x2 positions, and 16 outputs at a time.
// A tap is 8 signed bytes: a cell, or the responses of 8 filters. Blocks are numbered tile by tile, with 4x4 in a tile.
//
// Variant 0 convolves the cells with the layer's filters of the basis.
// Variant 1 sums those responses to the scores of a few templates, the scouts, and keeps the best.
// Variant 2 does so for the layer's templates, on the blocks of each tile where the scouts scored highest.

alias Task = SearchBand;
#include "tasks"
#include "pair"
#include "pixels"

@group(0) @binding(2) var<uniform> product: Product;
// For each layer, 16 outputs, tap and output: two vectors.
#if uniform_weights
@group(0) @binding(3) var<uniform> weights: array<vec4f, {{ LAYER_VECTORS }}>;
#else
@group(0) @binding(3) var<storage> weights: array<{{ "vec2<Pair>" if wide_words else "vec4f" }}>;
#endif
// Responses lie in planes, one for each tap and position of a block.
@group(0) @binding(4) var<storage> inputs: array<Pair>;
#if variant == 0
@group(0) @binding(5) var<storage, read_write> responses: array<Pair>;
// In x and y, each tap's place in the window.
@group(0) @binding(6) var<uniform> window: array<vec4i, 256>;
#else
// From the top: the score in 16 bits, the block in 4, the position in 2, and the template within the layer.
// The scouts' come first, one for each block, and then each layer's, one for each pick.
@group(0) @binding(5) var<storage, read_write> matches: array<u32>;
#endif

// Scores are divided by the root of the responses' mean square plus this. Any strong structure would win otherwise.
const CALM_ENERGY = 3.0;

fn four_weights(index: i32) -> vec4f {
#if wide_words and not uniform_weights
    let stored = weights[index];
    return vec4f(unpack_floats(stored.x), unpack_floats(stored.y));
#else
    return weights[index];
#endif
}

fn add_dot(sum: f32, a: vec4f, b: vec4f) -> f32 {
    return fma(a.w, b.w, fma(a.z, b.z, fma(a.y, b.y, fma(a.x, b.x, sum))));
}

#if variant == 2
// The block with this rank in its tile, from the one whose scouts scored highest.
fn pick(first_block: i32, rank: i32) -> i32 {
    let scouted = array({% for k in range(16) %}(matches[first_block + {{ k }}] & 0xffff0000u) | {{ k }}u, {% endfor %});
    var chosen = 0xffffffffu;
    for (var passed = 0; passed <= rank; passed++) {
        var next = 0u;
#for k in range(16)
        next = max(next, select(0u, scouted[{{ k }}], scouted[{{ k }}] < chosen));
#endfor
        chosen = next;
    }
    return first_block + i32(chosen & 15u);
}
#endif

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let band = tasks[job.task];
    let tile = job.thread / {{ PICKS if variant == 2 else 16 }};
    if tile >= band.tiles.x * band.tiles.y {
        return;
    }
    let layer = product.first_layer + i32(thread.group.z);
#if variant == 2
    let block = pick(16 * (band.first_tile + tile), job.thread % {{ PICKS }});
#else
    let block = 16 * band.first_tile + job.thread;
#endif
    var next = i32(thread.group.z) * {{ LAYER_VECTORS }};
#if variant == 0
    let corner = block_corner(tile, 8 * band.tiles.x, vec2i(8)) + 2 * vec2i(block & 3, (block >> 2u) & 3);
#else
    var best = 0u;
    var energy = vec4f(0.0);
    for (var tap = 0; tap < product.taps; tap++) {
#for p in range(4)
        let words{{ p }} = pair_words(inputs[(4 * tap + {{ p }}) * 16 * product.tiles + block]);
        energy[{{ p }}] += dot(signed_bytes(words{{ p }}.x), signed_bytes(words{{ p }}.x)) + dot(signed_bytes(words{{ p }}.y), signed_bytes(words{{ p }}.y));
#endfor
    }
    let scale = {{ SCORE_STEPS }}.0 * inverseSqrt(energy / f32(8 * product.taps) + CALM_ENERGY * {{ RESPONSE_STEPS * RESPONSE_STEPS }}.0);
    for (var first = 0u; first < product.outputs; first += {{ OUTPUTS }}u) {
#endif
#for out in range(OUTPUTS)
#for p in range(4)
    var sum{{ out }}_{{ p }} = 0.0;
#endfor
#endfor
    for (var tap = 0; tap < product.taps; tap++) {
#for p in range(4)
#if variant == 0
        let place{{ p }} = corner + window[tap].xy + vec2i({{ p % 2 }}, {{ p // 2 }});
        let words{{ p }} = pair_words(inputs[band.first_cell + place{{ p }}.y * band.stride + place{{ p }}.x]);
#else
        let words{{ p }} = pair_words(inputs[(4 * tap + {{ p }}) * 16 * product.tiles + block]);
#endif
        let low{{ p }} = signed_bytes(words{{ p }}.x);
        let high{{ p }} = signed_bytes(words{{ p }}.y);
#endfor
#for out in range(OUTPUTS)
        {
            let low = four_weights(next + {{ 2 * out }});
            let high = four_weights(next + {{ 2 * out + 1 }});
#for p in range(4)
            sum{{ out }}_{{ p }} = add_dot(add_dot(sum{{ out }}_{{ p }}, low{{ p }}, low), high{{ p }}, high);
#endfor
        }
#endfor
        next += {{ 2 * OUTPUTS }};
    }
#if variant == 0
#for p in range(4)
#for out in range(0, OUTPUTS, 4)
    let word{{ out }}_{{ p }} = pack_bytes(clamp(vec4f({% for k in range(4) %}sum{{ out + k }}_{{ p }}, {% endfor %}), vec4f(-127.0), vec4f(127.0)));
#endfor
#for tap in range(OUTPUTS // 8)
    responses[(4 * ({{ OUTPUTS // 8 }} * layer + {{ tap }}) + {{ p }}) * 16 * product.tiles + block] =
        to_pair(vec2u(word{{ 8 * tap }}_{{ p }}, word{{ 8 * tap + 4 }}_{{ p }}));
#endfor
#endfor
#else
#for out in range(OUTPUTS)
#for p in range(4)
    best = max(best, (nearest(clamp(sum{{ out }}_{{ p }} * scale[{{ p }}], 0.0, 65535.0)) << 16u) | ({{ p * 1024 + out }}u + first));
#endfor
#endfor
    }
#if variant == 1
    matches[block] = best;
#else
    matches[(16 + {{ PICKS }} * layer) * product.tiles + {{ PICKS }} * band.first_tile + job.thread] = best | (u32(block & 15) << 12u);
#endif
#endif
}
