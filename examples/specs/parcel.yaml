# yaml-language-server: $schema=../../schemas/spec.schema.json
# The two conversions overlap. Then the run waits, with no process, until a person answers.
#   stepwell run parcel.yaml --input '{"pounds": 12, "inches": 30}'
workflow_id: parcel
description: Puts a parcel's measures in metric units, and asks who should carry it.
input_schema:
  type: object
  properties:
    pounds: { type: number, exclusiveMinimum: 0 }
    inches: { type: number, exclusiveMinimum: 0 }
  required: [pounds, inches]
steps:
  - step_id: weight
    tool_name: unit_convert
    tool_args: { value: "{{input.pounds}}", from_unit: lb, to_unit: kg }
  - step_id: length
    tool_name: unit_convert
    tool_args: { value: "{{input.inches}}", from_unit: in, to_unit: cm }
  - step_id: carrier
    tool_name: ask
    tool_args:
      prompt: Who should carry this parcel?
      input: "{{steps.weight.output.value}} kg, {{steps.length.output.value}} cm"
      returns: { enum: [post, courier, freight] }
output:
  kg: "{{steps.weight.output.value}}"
  cm: "{{steps.length.output.value}}"
  carrier: "{{steps.carrier.output}}"
