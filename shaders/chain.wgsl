{# Stages that a workgroup runs one after another. An item is the block of elements that one thread finishes. #}
{% macro add_up(stage, count, spacing) %}
{# Fold in the totals of `count` lanes that lie `spacing` lanes apart, always in the same order. #}
{% set apart = spacing * (1 if stage.lanes_adjacent else stage.at_once) %}
{% for total in stage.totals %}
{% set base = loop.index0 * threads %}
{% for nth in range(1, count) %}
            {{ total }} = {{ stage.fold.combine.format(total, stage.fold.from_word.format("partials[thread + %du]" % (base + nth * apart))) }};
{% endfor %}
{% endfor %}
{% endmacro %}
{% macro share(stage) %}
{% for total in stage.totals %}
        partials[thread + {{ loop.index0 * threads }}u] = {{ stage.fold.to_word.format(total) }};
{% endfor %}
{% endmacro %}
fn {{ name }}(group: u32, thread: u32, step: u32) {
{% for phase in kernel.phases %}
{% for stage in phase.stages %}
    // {{ stage.title }}
    {{ "for (var turn = 0u; turn < %du; turn++) " % stage.rounds if stage.rounds > 1 else "" }}{
        let item = {{ "turn * %du + " % stage.at_once if stage.rounds > 1 else "" }}
        {%- if stage.lanes == 1 %}thread;
        {% elif stage.lanes_adjacent %}thread / {{ stage.lanes }}u;
        let lane = thread % {{ stage.lanes }}u;
        {% else %}thread % {{ stage.at_once }}u;
        let lane = thread / {{ stage.at_once }}u;
        {% endif %}
        let in_range = {{ stage.in_range or "true" }};
    {% if stage.fold %}
        {% for total in stage.totals %}
        var {{ total }} = {{ stage.fold.start }};
        {% endfor %}
        if (in_range) {
            {{ "for (var trip = 0u; trip < %du; trip++) " % stage.fold.trips if stage.fold.trips > 1 else "" }}{
                {{ stage.fold.body | block(4) }}
            }
        }
    {% endif %}
    {% if stage.lanes > 1 %}
        {% set leaders = stage.lanes // 16 if stage.lanes > 16 else stage.lanes %}
{{ share(stage) }}
        workgroupBarrier();
        {% if stage.lanes > 16 %}
        if (lane < {{ leaders }}u) {
{{ add_up(stage, 16, leaders) }}
{{ share(stage) }}
        }
        workgroupBarrier();
        {% endif %}
        if (in_range && lane == 0u) {
{{ add_up(stage, leaders, 1) }}
            {{ stage.finish | block(3) }}
        }
        workgroupBarrier();
    {% else %}
        if (in_range) {
            {{ stage.finish | block(3) }}
        }
    {% endif %}
    }
{% endfor %}
    {% if phase.through_storage %}
    storageBarrier();
    {% endif %}
    {% if not loop.last and phase.stages[-1].lanes == 1 %}
    workgroupBarrier();
    {% endif %}
{% endfor %}
}
