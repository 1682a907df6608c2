{# A large matrix product. 16 × 16 threads hold a tile of the result in registers, and pass 16 terms at a time
   through workgroup memory. A vec4 holds four lines that are 16 apart, so that threads store side by side. #}
{% set left, right = kernel.sides %}
{% for side in kernel.sides %}
fn {{ name }}_{{ side.name }}(batch: u32, line: u32, k: u32, step: u32) -> f32 {
    {{ side.body | block(1) }}
    return select(0.0, {{ side.value }}, line < {{ side.lines }}u && k < {{ kernel.length }}u);
}

{% endfor %}
fn {{ name }}_finish(batch: u32, row: u32, column: u32, total: f32, step: u32) {
    if (row < {{ left.lines }}u && column < {{ right.lines }}u) {
        {{ kernel.finish | block(2) }}
    }
}

{% macro fetch(side, part, start) -%}
vec4({% for nth in range(4) %}{{ name }}_{{ side.name }}(batch, {{ side.name }}_start + {{ "y" if side.along_k else "x" }} + {{ part * 64 + nth * 16 }}u, {{ start }} + {{ "x" if side.along_k else "y" }}, step){{ ", " if not loop.last }}{% endfor %})
{%- endmacro %}
{# Threads that load along k would all write to one memory bank. XOR with k spreads them out. #}
{% macro slot(side, part, k, line) -%}
tiles[{{ ((left.parts if side is sameas right else 0) + part) * 256 }}u + {{ k }} * 16u + ({{ line }}{{ " ^ " ~ k if side.along_k }})]
{%- endmacro %}
fn {{ name }}(group: u32, thread: u32, step: u32) {
    let x = thread % 16u;
    let y = thread / 16u;
    let batch = group / {{ kernel.grid[0] * kernel.grid[1] }}u;
    let left_start = group / {{ kernel.grid[1] }}u % {{ kernel.grid[0] }}u * {{ left.parts * 64 }}u;
    let right_start = group % {{ kernel.grid[1] }}u * {{ right.parts * 64 }}u;
    {% for row in range(4 * left.parts) %}{% for part in range(right.parts) %}
    var total{{ row }}_{{ part }} = vec4<f32>();
    {% endfor %}{% endfor %}
    {% for side in kernel.sides %}{% for part in range(side.parts) %}
    var next_{{ side.name }}{{ part }} = {{ fetch(side, part, "0u") }};
    {% endfor %}{% endfor %}
    for (var start = 16u; start < {{ kernel.length + 16 }}u; start += 16u) {
        {% for side in kernel.sides %}{% for part in range(side.parts) %}
        {{ slot(side, part, "x", "y") if side.along_k else slot(side, part, "y", "x") }} = next_{{ side.name }}{{ part }};
        {% endfor %}{% endfor %}
        workgroupBarrier();
        // The next terms are on their way while these are multiplied.
        {% for side in kernel.sides %}{% for part in range(side.parts) %}
        next_{{ side.name }}{{ part }} = {{ fetch(side, part, "start") }};
        {% endfor %}{% endfor %}
        {% for k in range(16) %}
        {
            {% for side in kernel.sides %}{% for part in range(side.parts) %}
            let {{ side.name }}{{ part }} = {{ slot(side, part, k ~ "u", "y" if side is sameas left else "x") }};
            {% endfor %}{% endfor %}
            {% for row in range(4 * left.parts) %}{% for part in range(right.parts) %}
            total{{ row }}_{{ part }} += left{{ row // 4 }}[{{ row % 4 }}] * right{{ part }};
            {% endfor %}{% endfor %}
        }
        {% endfor %}
        workgroupBarrier();
    }
    {% for row in range(4 * left.parts) %}{% for column in range(4 * right.parts) %}
    {{ name }}_finish(batch, left_start + y + {{ row * 16 }}u, right_start + x + {{ column * 16 }}u, total{{ row }}_{{ column // 4 }}[{{ column % 4 }}], step);
    {% endfor %}{% endfor %}
}
