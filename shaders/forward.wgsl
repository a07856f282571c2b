// Transforms 16x16 tiles of cells to the frequency domain. A thread does one channel of one tile.
// Spectra are stored as [block][frequency][tile in block][channel], doubled and in units of 1/65535.
//
// Channel 31 is 1 in the padding and 0 in the image. It is transformed less 1, so that all padding is zero.

alias Task = TileTask;
#include "tasks"
#include "pair"
#include "fft"

@group(0) @binding(2) var<storage> cells: array<u32>;
@group(0) @binding(3) var<storage, read_write> spectra: array<Pair>;

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let task = tasks[job.task];
    let index = job.thread >> 5u;
    if index >= task.tiles.x * task.tiles.y {
        return;
    }
    let channel = job.thread & 31;
    let shift = u32(channel & 1) * 16u;
    let inside = select(0, -65535, channel == 31);
    let corner = block_corner(index, task.tiles.x, vec2i(1)) * {{ STEP }} - {{ PATCH - 1 }};
#for x in range(16)
    let column{{ x }} = 16 * clamp(corner.x + {{ x }}, 0, task.size.x - 1) + (channel >> 1u);
    let has_column{{ x }} = select(0, -1, u32(corner.x + {{ x }}) < u32(task.size.x));
#endfor

    // Two real rows share a complex transform. Columns 0 and 8 of the result are real, and share one too.
    var columns: array<Line, 8>;
#for y in range(0, 16, 2)
    {
        let rows = corner.y + vec2i({{ y }}, {{ y + 1 }});
        let has_rows = select(vec2i(0), vec2i(-1), vec2u(rows) < vec2u(u32(task.size.y)));
        let lines = 16 * (task.first_cell + clamp(rows, vec2i(0), vec2i(task.size.y - 1)) * task.size.x);
        var values: Line;
#for x in range(16)
        let words{{ x }} = vec2u(cells[lines.x + column{{ x }}], cells[lines.y + column{{ x }}]);
        let stored{{ x }} = vec2i((words{{ x }} >> vec2u(shift)) & vec2u(0xffffu));
        values[{{ x }}] = vec2f((stored{{ x }} + inside) & has_rows & vec2i(has_column{{ x }}));
#endfor
        let z = fft16(values);
        columns[0][{{ y }}] = vec2f(z[0].x, z[8].x);
        columns[0][{{ y + 1 }}] = vec2f(z[0].y, z[8].y);
#for k in range(1, 8)
        columns[{{ k }}][{{ y }}] = z[{{ k }}] + conjugate(z[{{ 16 - k }}]);
        columns[{{ k }}][{{ y + 1 }}] = times_i(conjugate(z[{{ 16 - k }}]) - z[{{ k }}]);
#endfor
    }
#endfor

    let tile = u32(task.first_tile + index);
    let first = (tile / BLOCK * FREQUENCIES * BLOCK + tile % BLOCK) * 32u + u32(channel);
    const STRIDE = BLOCK * 32u;
    let edges = fft16(columns[0]);
#for k in range(9)
    spectra[first + {{ k }}u * STRIDE] = pack_floats(edges[{{ k }}] + conjugate(edges[{{ (16 - k) % 16 }}]));
    spectra[first + {{ 9 + k }}u * STRIDE] = pack_floats(times_i(conjugate(edges[{{ (16 - k) % 16 }}]) - edges[{{ k }}]));
#endfor
#for kx in range(1, 8)
    let spectrum{{ kx }} = fft16(columns[{{ kx }}]);
#for ky in range(16)
    spectra[first + {{ 2 + 16 * kx + ky }}u * STRIDE] = pack_floats(spectrum{{ kx }}[{{ ky }}]);
#endfor
#endfor
}
