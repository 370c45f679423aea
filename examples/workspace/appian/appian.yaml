# A made-up support desk for the system tools.
record_types:
  Support Case:
    description: A customer's request for help
    source: {file: data/cases.csv}
    primary_key: id
    smart_search: [description]
    field_descriptions: {cycleTimeHours: Cycle time from opening to closing; empty while the case is open}
    relationships:
      customer: {type: MANY_TO_ONE, target: Customer, source_field: customerId}
      events: {type: ONE_TO_MANY, target: Case Event, target_field: caseId}
  Case Event:
    description: One step in the handling of a case
    source: {file: data/case_events.csv}
  Customer:
    source: {file: data/customers.csv}
    primary_key: id
  Sales Order:
    source: {file: data/orders.csv}
    primary_key: id
    security:
      fields: {margin: [finance]}
    relationships:
      customer: {type: MANY_TO_ONE, target: Customer, source_field: customerId}

rules:
  order_discount:
    name: Calculate Order Discount
    description: The discount on an order. Enterprise customers get 10%, and others 5% on orders over 500.
    inputs: {orderId: integer}
    queries:
      order:
        record_type: Sales Order
        columns: [total, customer.plan]
        filters: [{field: id, operator: "=", value: "={{ orderId }}"}]
        one: true
    expression: 'round(order.total * (order["customer.plan"] == "enterprise" ? 0.1 : order.total > 500 ? 0.05 : 0), 2)'
    output: decimal

process_models:
  close_ticket:
    description: Send a last reply on a helpdesk ticket and close it, once a person approves
    workflow: close-ticket
    inputs: {ticket_id: integer, reply: optional text}
    outputs: {status: text}

business_processes:
  Case Handling:
    description: Support cases, from opening to closing
    events: {record_type: Case Event}
    cases: {record_type: Support Case}
    case_id: caseId
    activity: activity
    end: at
    user: user
  Ticket Closing:
    description: This gateway's own runs of the workflow close-ticket
    events: {workflow: close-ticket}
