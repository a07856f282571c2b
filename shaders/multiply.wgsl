// Multiplies tile spectra by patch spectra and sums over the channels. A layer is one frequency.
// A thread loads all channels of a few tiles once, and then runs through every patch.
// Products are stored as [block][patch][frequency][tile in block].

#include "grid"
#include "pair"
#include "fft"

@group(0) @binding(0) var<uniform> slab: Slab;
// [frequency][patch][channel]
#if uniform_weights
@group(0) @binding(1) var<uniform> weights: array<vec4f, {{ WEIGHT_WINDOW // 16 }}>;
#elif wide_words
@group(0) @binding(1) var<storage> weights: array<vec2<Pair>>;
#else
@group(0) @binding(1) var<storage> weights: array<vec4f>;
#endif
@group(0) @binding(2) var<storage> spectra: array<Pair>;
@group(0) @binding(3) var<storage, read_write> products: array<Pair>;

fn two_weights(index: u32) -> vec4f {
    let stored = weights[index];
    return {{ "vec4f(unpack_floats(stored.x), unpack_floats(stored.y))" if wide_words and not uniform_weights else "stored" }};
}

fn multiply_add(sum: vec2f, z: vec2f, w: vec2f) -> vec2f {
    return fma(z.yx, vec2f(-w.y, w.y), fma(z, w.xx, sum));
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let first_tile = group_index(thread) * LANES * {{ multiply_tiles }}u + thread.lane;
    if first_tile >= slab.tiles {
        return;
    }
    let frequency = slab.first_frequency + thread.group.z;
#for t in range(multiply_tiles)
    // Past the slab's end, a thread repeats its first tile.
    let tile{{ t }} = select(first_tile, first_tile + {{ t }}u * LANES, first_tile + {{ t }}u * LANES < slab.tiles);
    let block{{ t }} = tile{{ t }} / BLOCK;
    let input{{ t }} = (((slab.first_tile / BLOCK + block{{ t }}) * FREQUENCIES + frequency) * BLOCK + tile{{ t }} % BLOCK) * 32u;
    let output{{ t }} = (block{{ t }} * slab.patches * FREQUENCIES + frequency) * BLOCK + tile{{ t }} % BLOCK;
#for c in range(32)
    let z{{ t }}_{{ c }} = unpack_floats(spectra[input{{ t }} + {{ c }}u]);
#endfor
#endfor

    for (var first = 0u; first < slab.patches; first += {{ multiply_patches }}u) {
        let row = (thread.group.z * slab.patches + first) * 16u;
        var sums: array<array<vec2f, {{ multiply_tiles }}>, {{ multiply_patches }}>;
#for c in range(0, 32, 2)
#for p in range(multiply_patches)
        let w{{ p }}_{{ c }} = two_weights(row + {{ 16 * p + c // 2 }}u);
#for t in range(multiply_tiles)
        sums[{{ p }}][{{ t }}] = multiply_add(sums[{{ p }}][{{ t }}], z{{ t }}_{{ c }}, w{{ p }}_{{ c }}.xy);
        sums[{{ p }}][{{ t }}] = multiply_add(sums[{{ p }}][{{ t }}], z{{ t }}_{{ c + 1 }}, w{{ p }}_{{ c }}.zw);
#endfor
#endfor
#endfor
#for p in range(multiply_patches)
#for t in range(multiply_tiles)
        products[output{{ t }} + (first + {{ p }}u) * FREQUENCIES * BLOCK] = pack_floats(sums[{{ p }}][{{ t }}]);
#endfor
#endfor
    }
}
