// Sums gradients into cells of `variant` pixels, with bilinear votes. A thread does a short column of cells.
// A cell's result is its energy, and its 18 bins as fractions of the energy's root. A region has six planes of triples.

alias Task = HistogramTask;
#include "tasks"
#include "pair"

@group(0) @binding(2) var<storage> gradients: array<Pair>;
// Two views of one buffer.
@group(0) @binding(3) var<storage, read_write> histograms: array<Pair>;
@group(0) @binding(4) var<storage, read_write> energies: array<f32>;

const CELL = {{ variant }};

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let task = tasks[job.task];
    let corner = block_corner(job.thread, task.size.x, vec2i(1, {{ cell_rows }}));
    if corner.y >= task.size.y {
        return;
    }
    // Pixels 1 to `last_voter` vote. Those past the image's interior repeat its last gradient.
    let start = (task.first_cell + corner) * CELL - CELL / 2;
#for i in range(2 * variant)
    let column{{ i }} = clamp(start.x + {{ i }}, 1, task.last_gradient.x);
    let share{{ i }} = select(0.0, {{ 1 - ((i + 0.5) / variant - 1) | abs }}, u32(start.x + {{ i - 1 }}) < u32(task.last_voter.x));
#endfor

    // The rows between two cell centres vote for the cell above them and the cell below.
    var upper: array<f32, 18>;
    let bands = min({{ cell_rows }}, task.size.y - corner.y) + 1;
    for (var band = 0; band < bands; band++) {
        var lower: array<f32, 18>;
        for (var row = 0; row < CELL; row++) {
            let y = start.y + band * CELL + row;
            let line = task.gradient_origin + clamp(y, 1, task.last_gradient.y) * task.gradient_stride;
#for i in range(2 * variant)
#set pair = (i + variant // 2) // 2
#if i == 0 or (i + variant // 2) % 2 == 0
            let pair{{ pair }} = pair_words(gradients[(line + column{{ i }}) >> 1u]);
#endif
            let word{{ i }} = select(pair{{ pair }}.x, pair{{ pair }}.y, (column{{ i }} & 1) == 1);
            let vote{{ i }} = bitcast<f32>(word{{ i }} & ~31u) * share{{ i }};
            let bin{{ i }} = word{{ i }} & 31u;
#endfor
            let down = (f32(row) + 0.5) / f32(CELL);
            let shares = select(vec2f(0.0), vec2f(1.0 - down, down), u32(y - 1) < u32(task.last_voter.y));
#for o in range(18)
            let sum{{ o }} = {% for i in range(2 * variant) %}{{ " + " if i else "" }}select(0.0, vote{{ i }}, bin{{ i }} == {{ o }}u){% endfor %};
            upper[{{ o }}] = fma(sum{{ o }}, shares.x, upper[{{ o }}]);
            lower[{{ o }}] = fma(sum{{ o }}, shares.y, lower[{{ o }}]);
#endfor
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
