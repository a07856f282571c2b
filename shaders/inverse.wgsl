// Transforms products back to 11x11 responses. A thread does one tile, and a layer is one patch.
// Each patch has a plane of responses for each region, row by row, and a whole number of tiles wide.
//
// The forward transform serves here too: it gives output n at index (16 - n) % 16.

#include "grid"
#include "pair"
#include "fft"

@group(0) @binding(0) var<uniform> slab: Slab;
// For each tile: where its responses start, and their row stride.
@group(0) @binding(1) var<storage> places: array<vec2u>;
@group(0) @binding(2) var<storage> products: array<Pair>;
@group(0) @binding(3) var<storage, read_write> responses: array<f32>;

fn product(first: u32, frequency: u32) -> vec2f {
    return unpack_floats(products[first + frequency * BLOCK]);
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let tile = thread_index(thread);
    if tile >= slab.tiles || tile < slab.skipped_tiles {
        return;
    }
    let first = (tile / BLOCK * slab.patches + thread.group.z) * FREQUENCIES * BLOCK + tile % BLOCK;

    // Columns 0 and 8 have real results, so they share a transform.
    var edges: Line;
#for k in range(9)
    let low{{ k }} = product(first, {{ k }}u);
    let high{{ k }} = product(first, {{ 9 + k }}u);
    edges[{{ k }}] = low{{ k }} + times_i(high{{ k }});
#if k % 8
    edges[{{ 16 - k }}] = conjugate(low{{ k }}) + times_i(conjugate(high{{ k }}));
#endif
#endfor
    let column0 = fft16(edges);
#for kx in range(1, 8)
    let column{{ kx }} = fft16(Line({% for ky in range(16) %}product(first, {{ 2 + 16 * kx + ky }}u), {% endfor %}));
#endfor

    // Two real rows share a transform.
    let place = places[slab.first_tile + tile];
    let corner = u32(slab.response_origin) + thread.group.z * slab.response_stride + place.x;
#for y in range(0, STEP, 2)
#set a = (16 - y) % 16
#set b = 15 - y if y + 1 < STEP else a
    {
        var rows: Line;
        rows[0] = vec2f(column0[{{ a }}].x, column0[{{ b }}].x);
        rows[8] = vec2f(column0[{{ a }}].y, column0[{{ b }}].y);
#for k in range(1, 8)
        rows[{{ k }}] = column{{ k }}[{{ a }}] + times_i(column{{ k }}[{{ b }}]);
        rows[{{ 16 - k }}] = conjugate(column{{ k }}[{{ a }}]) + times_i(conjugate(column{{ k }}[{{ b }}]));
#endfor
        let values = fft16(rows);
#for half in range(1 if a == b else 2)
#for x in range(STEP)
        responses[corner + {{ y + half }}u * place.y + {{ x }}u] = values[{{ (16 - x) % 16 }}][{{ half }}];
#endfor
#endfor
    }
#endfor
}
