openapi: 3.1.0
info:
  title: Helpdesk
  version: 1.0.0
  description: >-
    A small support desk. Customers open tickets; agents comment on them, attach
    files and resolve them. The sample server keeps its state in memory.
servers:
  - url: http://127.0.0.1:7331
security:
  - bearerAuth: []
tags:
  - {name: tickets, description: Requests for support.}
  - {name: comments, description: The conversation on a ticket.}
  - {name: attachments, description: Files kept with a ticket.}
  - {name: customers, description: The companies that open tickets.}
  - {name: stats, description: Figures for the whole desk.}

paths:
  /tickets:
    get:
      operationId: listTickets
      tags: [tickets]
      summary: List or search support tickets
      description: Gives the tickets that match every filter, oldest first.
      parameters:
        - name: status
          in: query
          description: Only tickets in one of these states.
          schema:
            type: array
            items: {$ref: "#/components/schemas/Status"}
        - name: priority
          in: query
          description: Only tickets of this priority.
          schema: {$ref: "#/components/schemas/Priority"}
        - name: assignee
          in: query
          description: Only tickets assigned to this agent.
          schema: {type: string, examples: [agent-1]}
        - name: customer_id
          in: query
          description: Only this customer's tickets.
          schema: {$ref: "#/components/schemas/Id"}
        - name: q
          in: query
          description: Text to find in the subject or description, in any letter case.
          schema: {type: string}
        - name: limit
          in: query
          description: The most tickets on a page.
          schema: {type: integer, minimum: 1, maximum: 100, default: 20}
        - name: cursor
          in: query
          description: The `next_cursor` of the page before.
          schema: {type: string}
      responses:
        "200":
          description: A page of tickets.
          headers:
            Link:
              description: The next page's address, as `rel="next"`, if there is one.
              schema: {type: string}
          content:
            application/json:
              schema:
                type: object
                required: [items, next_cursor]
                additionalProperties: false
                properties:
                  items:
                    type: array
                    items: {$ref: "#/components/schemas/Ticket"}
                  next_cursor:
                    type: [string, "null"]
                    description: Pass it as `cursor` for the next page. Null on the last.
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
    post:
      operationId: createTicket
      tags: [tickets]
      summary: Open a new ticket for a customer
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewTicket"}
            example: {subject: Cannot export invoices, customer_id: 1, priority: high}
      responses:
        "201": {$ref: "#/components/responses/Ticket"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "413": {$ref: "#/components/responses/TooLarge"}

  /tickets/{ticket_id}:
    parameters:
      - $ref: "#/components/parameters/TicketId"
    get:
      operationId: getTicket
      tags: [tickets]
      summary: Get one ticket
      responses:
        "200": {$ref: "#/components/responses/Ticket"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
    patch:
      operationId: updateTicket
      tags: [tickets]
      summary: Update, assign, close or reopen a ticket
      description: A field that is left out keeps its value. Null clears `assignee` or `due_at`.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/TicketChanges"}
            example: {status: closed, assignee: null}
      responses:
        "200": {$ref: "#/components/responses/Ticket"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
    delete:
      operationId: deleteTicket
      tags: [tickets]
      summary: Delete a ticket for good
      description: Its comments and attachments go with it.
      responses:
        "204": {description: The ticket is gone.}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}

  /tickets/{ticket_id}/comments:
    parameters:
      - $ref: "#/components/parameters/TicketId"
    get:
      operationId: listComments
      tags: [comments]
      summary: List the comments on a ticket
      responses:
        "200":
          description: Every comment, oldest first.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                additionalProperties: false
                properties:
                  items:
                    type: array
                    items: {$ref: "#/components/schemas/Comment"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
    post:
      operationId: addComment
      tags: [comments]
      summary: Add a reply or an internal note to a ticket
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewComment"}
            example: {body: A fix is on its way., author: agent-1}
      responses:
        "201":
          description: The new comment.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Comment"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}

  /tickets/{ticket_id}/attachments:
    parameters:
      - $ref: "#/components/parameters/TicketId"
    post:
      operationId: uploadAttachment
      tags: [attachments]
      summary: Upload a file to a ticket
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [file]
              additionalProperties: false
              properties:
                file:
                  type: string
                  contentMediaType: application/octet-stream
                  description: The file. The whole request may take 1 MiB.
      responses:
        "201":
          description: The new attachment.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Attachment"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}

  /tickets/{ticket_id}/attachments/{attachment_id}:
    parameters:
      - $ref: "#/components/parameters/TicketId"
      - name: attachment_id
        in: path
        required: true
        description: The id of one of the ticket's `attachments`.
        schema: {$ref: "#/components/schemas/Id"}
    get:
      operationId: downloadAttachment
      tags: [attachments]
      summary: Download a file from a ticket
      responses:
        "200":
          description: The file, with the type that it was uploaded as.
          content:
            "*/*": {}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}

  /customers:
    get:
      operationId: listCustomers
      tags: [customers]
      summary: List customers
      responses:
        "200":
          description: Every customer, oldest first.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                additionalProperties: false
                properties:
                  items:
                    type: array
                    items: {$ref: "#/components/schemas/Customer"}
        "401": {$ref: "#/components/responses/Unauthorized"}
    post:
      operationId: createCustomer
      tags: [customers]
      summary: Add a customer
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewCustomer"}
            example: {name: Example Travel, email: it@travel.example.com, plan: team}
      responses:
        "201": {$ref: "#/components/responses/Customer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "413": {$ref: "#/components/responses/TooLarge"}

  /customers/{customer_id}:
    get:
      operationId: getCustomer
      tags: [customers]
      summary: Get one customer
      parameters:
        - name: customer_id
          in: path
          required: true
          description: The customer's id.
          schema: {$ref: "#/components/schemas/Id"}
      responses:
        "200": {$ref: "#/components/responses/Customer"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}

  /stats:
    get:
      operationId: getStats
      tags: [stats]
      summary: Count tickets by status and priority
      responses:
        "200":
          description: The counts, over all tickets.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Stats"}
        "401": {$ref: "#/components/responses/Unauthorized"}

components:
  securitySchemes:
    bearerAuth:
      type: http
      scheme: bearer
      description: The sample server's token is `sample-token`, unless `-token` sets another.

  parameters:
    TicketId:
      name: ticket_id
      in: path
      required: true
      description: The ticket's id.
      schema: {$ref: "#/components/schemas/Id"}

  responses:
    Ticket:
      description: The ticket as it now stands.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Ticket"}
    Customer:
      description: The customer.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Customer"}
    Invalid:
      description: A parameter or the body is wrong. Nothing was changed.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Unauthorized:
      description: The token is missing or wrong.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    NotFound:
      description: Nothing has that id.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    TooLarge:
      description: The request's body is over 1 MiB.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}

  schemas:
    Id: {type: integer, minimum: 1, examples: [1]}
    Status:
      type: string
      enum: [open, pending, closed]
      description: A pending ticket is waiting for the customer.
    Priority:
      type: string
      enum: [low, normal, high, urgent]
    Plan:
      type: string
      enum: [free, team, enterprise]
    Subject:
      type: string
      minLength: 1
      maxLength: 200
      description: The problem, in one line.
    Assignee:
      type: [string, "null"]
      description: The agent who has the ticket, or null for nobody.
      examples: [agent-1]
    DueAt:
      type: [string, "null"]
      format: date-time
      description: When an answer is due, or null for no deadline.
    Tags:
      type: array
      items: {type: string}
      description: Free labels, such as `billing`.

    Ticket:
      type: object
      required: [id, subject, description, status, priority, customer_id, assignee, due_at, tags, attachments, created_at, updated_at]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/Id"}
        subject: {$ref: "#/components/schemas/Subject"}
        description: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        priority: {$ref: "#/components/schemas/Priority"}
        customer_id: {$ref: "#/components/schemas/Id"}
        assignee: {$ref: "#/components/schemas/Assignee"}
        due_at: {$ref: "#/components/schemas/DueAt"}
        tags: {$ref: "#/components/schemas/Tags"}
        attachments:
          type: array
          items: {$ref: "#/components/schemas/Attachment"}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
    NewTicket:
      type: object
      required: [subject, customer_id]
      additionalProperties: false
      properties:
        subject: {$ref: "#/components/schemas/Subject"}
        customer_id: {$ref: "#/components/schemas/Id", description: The customer who has the problem.}
        description: {type: string, description: The problem in full.}
        status: {$ref: "#/components/schemas/Status", default: open}
        priority: {$ref: "#/components/schemas/Priority", default: normal}
        assignee: {$ref: "#/components/schemas/Assignee"}
        due_at: {$ref: "#/components/schemas/DueAt"}
        tags: {$ref: "#/components/schemas/Tags"}
    TicketChanges:
      type: object
      additionalProperties: false
      properties:
        subject: {$ref: "#/components/schemas/Subject"}
        customer_id: {$ref: "#/components/schemas/Id", description: The customer to move the ticket to.}
        description: {type: string, description: The problem in full.}
        status: {$ref: "#/components/schemas/Status"}
        priority: {$ref: "#/components/schemas/Priority"}
        assignee: {$ref: "#/components/schemas/Assignee"}
        due_at: {$ref: "#/components/schemas/DueAt"}
        tags: {$ref: "#/components/schemas/Tags", description: Replaces all the ticket's tags.}

    Comment:
      type: object
      required: [id, body, author, internal, created_at]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/Id"}
        body: {type: string}
        author: {type: string}
        internal: {type: boolean}
        created_at: {type: string, format: date-time}
    NewComment:
      type: object
      required: [body]
      additionalProperties: false
      properties:
        body: {type: string, minLength: 1, description: The comment's text.}
        author: {type: string, minLength: 1, default: support, description: Who wrote it.}
        internal: {type: boolean, default: false, description: Whether it is a note for agents only.}

    Attachment:
      type: object
      required: [id, filename, content_type, size]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/Id"}
        filename: {type: string}
        content_type: {type: string}
        size: {type: integer, description: In bytes.}

    Customer:
      type: object
      required: [id, name, email, plan]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/Id"}
        name: {type: string}
        email: {type: string, format: email}
        plan: {$ref: "#/components/schemas/Plan"}
    NewCustomer:
      type: object
      required: [name, email]
      additionalProperties: false
      properties:
        name: {type: string, minLength: 1, description: The company's name.}
        email: {type: string, format: email, description: Where replies go.}
        plan: {$ref: "#/components/schemas/Plan", default: free}

    Stats:
      type: object
      required: [total, unassigned, by_status, by_priority]
      additionalProperties: false
      properties:
        total: {type: integer}
        unassigned: {type: integer, description: Tickets that are not closed and have no agent.}
        by_status:
          type: object
          additionalProperties: {type: integer}
        by_priority:
          type: object
          additionalProperties: {type: integer}

    Error:
      type: object
      required: [message]
      additionalProperties: false
      properties:
        message: {type: string, description: What went wrong.}
