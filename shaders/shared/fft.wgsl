// The Fourier transform of a tile, on complex numbers held as vec2f.
//
// Columns get the plain 16-point transform. Rows are real, and are taken at the frequencies 2 kx + 1/2, which makes
// them 8 complex numbers with no real ones among them. That wraps a filter around with a change of sign, but wrapped
// responses are not used. A tile thus has 128 frequencies, numbered 8 ky + kx.

alias Line = array<vec2f, 16>;
alias Half = array<vec2f, 8>;

// The cosine and the sine of 22.5 degrees, and both of 45.
const C = 0.9238795325;
const S = 0.3826834324;
const R = 0.7071067812;
// The cosines of n pi / 16.
#set cosines = [1.0, 0.9807852804, 0.9238795325, 0.8314696123, 0.7071067812, 0.5555702330, 0.3826834324, 0.1950903220, 0.0]

fn times_i(z: vec2f) -> vec2f {
    return vec2f(-z.y, z.x);
}

fn rotate(z: vec2f, cosine: f32, sine: f32) -> vec2f {
    return z * cosine - times_i(z) * sine;
}

fn fft4(a: vec2f, b: vec2f, c: vec2f, d: vec2f) -> array<vec2f, 4> {
    let turned = times_i(b - d);
    return array((a + c) + (b + d), (a - c) - turned, (a + c) - (b + d), (a - c) + turned);
}

fn fft8(x: Half) -> Half {
    let even = fft4(x[0], x[2], x[4], x[6]);
    let odd = fft4(x[1], x[3], x[5], x[7]);
    let turned = array(odd[0], rotate(odd[1], R, R), -times_i(odd[2]), rotate(odd[3], -R, R));
    return Half({% for sign in "+-" %}{% for k in range(4) %}even[{{ k }}] {{ sign }} turned[{{ k }}], {% endfor %}{% endfor %});
}

fn fft16(x: Line) -> Line {
#for n in range(4)
    let a{{ n }} = fft4(x[{{ n }}], x[{{ n + 4 }}], x[{{ n + 8 }}], x[{{ n + 12 }}]);
#endfor
    let b0 = fft4(a0[0], a1[0], a2[0], a3[0]);
    let b1 = fft4(a0[1], rotate(a1[1], C, S), rotate(a2[1], R, R), rotate(a3[1], S, C));
    let b2 = fft4(a0[2], rotate(a1[2], R, R), -times_i(a2[2]), rotate(a3[2], -R, R));
    let b3 = fft4(a0[3], rotate(a1[3], S, C), rotate(a2[3], -R, R), rotate(a3[3], -C, -S));
    return Line({% for k in range(16) %}b{{ k % 4 }}[{{ k // 4 }}], {% endfor %});
}

fn transform_row(x: array<f32, 16>) -> Half {
    return fft8(Half(
        vec2f(x[0], -x[8]),
#for n in range(1, 8)
        rotate(vec2f(x[{{ n }}], -x[{{ n + 8 }}]), {{ cosines[n] }}, {{ cosines[8 - n] }}),
#endfor
    ));
}

// Eight times the inverse. A forward transform serves as an inverse one, with its outputs in reverse order.
fn restore_row(spectrum: Half) -> array<f32, 16> {
    let z = fft8(spectrum);
    let folded0 = z[0];
#for n in range(1, 8)
    let folded{{ n }} = rotate(z[{{ 8 - n }}], {{ cosines[n] }}, -{{ cosines[8 - n] }});
#endfor
    return array({% for n in range(8) %}folded{{ n }}.x, {% endfor %}{% for n in range(8) %}-folded{{ n }}.y, {% endfor %});
}
