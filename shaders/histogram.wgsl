// Sums gradients into cells, with bilinear votes. A thread does a short column of cells, in strips of `variant` pixels
// across. Cells of 4 and 8 pixels share a dispatch and follow one another, so the cache serves the gradients of both.
// A cell's result is its energy, and its 18 bins as fractions of the energy's root. A region has six planes of triples.

alias Task = HistogramTask;
#include "tasks"
#include "pair"

@group(0) @binding(2) var<storage> gradients: array<Pair>;
// Two views of one buffer.
@group(0) @binding(3) var<storage, read_write> histograms: array<Pair>;
@group(0) @binding(4) var<storage, read_write> energies: array<f32>;

alias Bins = array<f32, 18>;

// Adds the votes of a strip, from its `first` column of those that vote in the cell. `start` is where they all begin.
// The rows between two cell centres vote for the cell above them and the cell below.
fn vote(task: Task, start: vec2i, first: i32, upper: ptr<function, Bins>, lower: ptr<function, Bins>) {
    // Pixels 1 to `last_voter` vote. Those past the image's interior repeat its last gradient.
#for i in range(variant)
    let x{{ i }} = start.x + first + {{ i }};
    let column{{ i }} = clamp(x{{ i }}, 1, task.last_gradient.x);
    let share{{ i }} = select(0.0, 1.0 - abs((f32(first) + {{ i + 0.5 }}) * task.pixel_share - 1.0), u32(x{{ i }} - 1) < u32(task.last_voter.x));
#endfor
    for (var row = 0; row < task.cell; row++) {
        let y = start.y + row;
        let line = task.gradient_origin + clamp(y, 1, task.last_gradient.y) * task.gradient_stride;
        // Strips start on an even pixel, but for cells of 2.
#for i in range(variant)
#set place = i + (1 if variant == 4 else 0)
#if i == 0 or place % 2 == 0
        let pair{{ place // 2 }} = pair_words(gradients[(line + column{{ i }}) >> 1u]);
#endif
        let word{{ i }} = select(pair{{ place // 2 }}.x, pair{{ place // 2 }}.y, (column{{ i }} & 1) == 1);
        let vote{{ i }} = bitcast<f32>(word{{ i }} & ~31u) * share{{ i }};
        let bin{{ i }} = word{{ i }} & 31u;
#endfor
        let down = (f32(row) + 0.5) * task.pixel_share;
        let shares = select(vec2f(0.0), vec2f(1.0 - down, down), u32(y - 1) < u32(task.last_voter.y));
#for o in range(18)
        let sum{{ o }} = {% for i in range(variant) %}{{ " + " if i else "" }}select(0.0, vote{{ i }}, bin{{ i }} == {{ o }}u){% endfor %};
        (*upper)[{{ o }}] = fma(sum{{ o }}, shares.x, (*upper)[{{ o }}]);
        (*lower)[{{ o }}] = fma(sum{{ o }}, shares.y, (*lower)[{{ o }}]);
#endfor
    }
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let task = tasks[job.task];
    let corner = block_corner(job.thread, task.size.x, vec2i(1, {{ cell_rows }}));
    if corner.y >= task.size.y {
        return;
    }
    var upper: Bins;
    let bands = min({{ cell_rows }}, task.size.y - corner.y) + 1;
    for (var band = 0; band < bands; band++) {
        var lower = Bins();
        for (var first = 0; first < 2 * task.cell; first += {{ variant }}) {
            vote(task, (task.first_cell + corner + vec2i(0, band)) * task.cell - task.cell / 2, first, &upper, &lower);
        }
        if band > 0 {
            let cell = (corner.y + band - 1) * task.size.x + corner.x;
            var energy = 0.0;
#for o in range(9)
            energy += (upper[{{ o }}] + upper[{{ o + 9 }}]) * (upper[{{ o }}] + upper[{{ o + 9 }}]);
#endfor
            energies[task.first_energy + cell] = energy;
            let scale = {{ BIN_STEPS }}.0 * inverseSqrt(max(energy, 1e-30));
#for k in range(6)
            histograms[task.first_histogram + {{ k }} * task.size.x * task.size.y + cell] =
                pack_triple(vec3f(upper[{{ 3 * k }}], upper[{{ 3 * k + 1 }}], upper[{{ 3 * k + 2 }}]) * scale);
#endfor
        }
        upper = lower;
    }
}
