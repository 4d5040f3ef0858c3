# yaml-language-server: $schema=../../schemas/spec.schema.json
# A model drafts a reply without seeing who wrote. --mock stands in for the model.
#   stepwell run reply.yaml --mock --input '{"message": "My order is late. Call me on +44 20 7946 0958."}'
workflow_id: reply
description: Drafts a reply to a customer's message.
policies: [privacy_strict]
steps:
  - step_id: redact
    tool_name: pii_redact
    tool_args:
      text: "{{input.message}}"
  - step_id: draft
    tool_name: agent
    tool_args:
      prompt: Write a short, kind reply to this message, and say whether it is a complaint.
      input: "{{steps.redact.output.redacted_text}}"
      returns:
        type: object
        properties:
          reply: { type: string }
          complaint: { type: boolean }
        required: [reply, complaint]
      mock_output: { reply: We are sorry for the delay and will call you today., complaint: true }
    retry: { max_attempts: 3, backoff_ms: 2000 }
    fallback: { on_failure: use_cached_result }
