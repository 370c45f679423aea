# The sample workspace, which `make run` serves.
apps:
  helpdesk:
    spec: ../../specs/helpdesk.yaml
    auth: {type: bearer, token: "${HELPDESK_TOKEN:-sample-token}"}
