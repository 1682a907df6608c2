{# A large matrix product. A square of threads holds a tile of the result in registers, and the terms pass through
   workgroup memory. For a small tile, several squares each take a slice of the terms and add up at the end.
   A vec4 holds four lines that are a square's width apart, so that neighbouring threads store side by side. #}
{% set left, right = kernel.sides %}
{% set width, depth = kernel.width, kernel.depth %}
{% for side in kernel.sides %}
fn {{ name }}_{{ side.name }}(batch: u32, line: u32, k: u32, step: u32) -> f32 {
    {{ side.body | block(1) }}
    return {{ "select(0.0, %s, %s)" % (side.value, side.in_range) if side.in_range else side.value }};
}

{% endfor %}
fn {{ name }}_finish(batch: u32, row: u32, column: u32, total: f32, step: u32) {
    if ({{ kernel.in_range or "true" }}) {
        {{ kernel.finish | block(2) }}
    }
}

{% macro fetch(side, part, turn, start) -%}
vec4({% for nth in range(4) %}{{ name }}_{{ side.name }}(batch, {{ side.name }}_start + {{ side.name }}_line{{ turn }} + {{ (4 * part + nth) * width }}u, {{ start }} + {{ side.name }}_k{{ turn }}, step){{ ", " if not loop.last }}{% endfor %})
{%- endmacro %}
{# Threads that load along k would all write to one memory bank. XOR with k spreads them out. #}
{% macro slot(side, part, k, line, twist) -%}
tiles[{{ ((left.parts if side is sameas right else 0) + part) * depth * width }}u + ({{ k }}) * {{ width }}u + ({{ line }}{{ " ^ (%s %% %du)" % (twist, width) if side.along_k }})]
{%- endmacro %}
{% set turns = range(depth * width // 256) %}
fn {{ name }}(group: u32, thread: u32, step: u32) {
    let x = thread % {{ width }}u;
    let y = thread / {{ width }}u % {{ width }}u;
    let slice = thread / {{ width * width }}u;
    let batch = group / {{ kernel.grid[0] * kernel.grid[1] }}u;
    let left_start = group / {{ kernel.grid[1] }}u % {{ kernel.grid[0] }}u * {{ left.parts * 4 * width }}u;
    let right_start = group % {{ kernel.grid[1] }}u * {{ right.parts * 4 * width }}u;
    {% for row in range(4 * left.parts) %}{% for part in range(right.parts) %}
    var total{{ row }}_{{ part }} = vec4<f32>();
    {% endfor %}{% endfor %}
    {% for side in kernel.sides %}{% for turn in turns %}
    let {{ side.name }}_line{{ turn }} = (thread + {{ turn * 256 }}u) {{ "/ %du" % depth if side.along_k else "%% %du" % width }};
    let {{ side.name }}_k{{ turn }} = (thread + {{ turn * 256 }}u) {{ "%% %du" % depth if side.along_k else "/ %du" % width }};
    {% for part in range(side.parts) %}
    var next_{{ side.name }}{{ part }}_{{ turn }} = {{ fetch(side, part, turn, "0u") }};
    {% endfor %}{% endfor %}{% endfor %}
    for (var start = {{ depth }}u; start < {{ kernel.length + depth }}u; start += {{ depth }}u) {
        {% for side in kernel.sides %}{% for turn in turns %}{% for part in range(side.parts) %}
        {% set k = side.name ~ "_k" ~ turn %}
        {{ slot(side, part, k, side.name ~ "_line" ~ turn, k) }} = next_{{ side.name }}{{ part }}_{{ turn }};
        {% endfor %}{% endfor %}{% endfor %}
        workgroupBarrier();
        // The next terms are on their way while these are multiplied.
        if (start < {{ kernel.length }}u) {
            {% for side in kernel.sides %}{% for turn in turns %}{% for part in range(side.parts) %}
            next_{{ side.name }}{{ part }}_{{ turn }} = {{ fetch(side, part, turn, "start") }};
            {% endfor %}{% endfor %}{% endfor %}
        }
        {% for k in range(16) %}
        {
            {% for side in kernel.sides %}{% for part in range(side.parts) %}
            let {{ side.name }}{{ part }} = {{ slot(side, part, "slice * 16u + %du" % k, "y" if side is sameas left else "x", k ~ "u") }};
            {% endfor %}{% endfor %}
            {% for row in range(4 * left.parts) %}{% for part in range(right.parts) %}
            total{{ row }}_{{ part }} += left{{ row // 4 }}[{{ row % 4 }}] * right{{ part }};
            {% endfor %}{% endfor %}
        }
        {% endfor %}
        workgroupBarrier();
    }
    {% if width == 16 %}
    {% for row in range(4 * left.parts) %}{% for column in range(4 * right.parts) %}
    {{ name }}_finish(batch, left_start + y + {{ row * 16 }}u, right_start + x + {{ column * 16 }}u, total{{ row }}_{{ column // 4 }}[{{ column % 4 }}], step);
    {% endfor %}{% endfor %}
    {% else %}
    // Each of the four slices finishes one of the four rows that a thread holds.
    {% for row in range(4) %}
    tiles[{{ row * 256 }}u + thread] = total{{ row }}_0;
    {% endfor %}
    workgroupBarrier();
    let first = slice * 256u + thread % 64u;
    let total = (tiles[first] + tiles[first + 64u]) + (tiles[first + 128u] + tiles[first + 192u]);
    {% for column in range(4) %}
    {{ name }}_finish(batch, left_start + y + slice * 8u, right_start + x + {{ column * 8 }}u, total[{{ column }}], step);
    {% endfor %}
    {% endif %}
}
