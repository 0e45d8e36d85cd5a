# An invented API of middle size, which no model can know from its training. test/bench/trial/ serves it.
openapi: 3.1.0
info:
  title: Tidewrack Hatchery
  version: 1.0.0
  description: 'Runs a shellfish hatchery: its tanks, broods, staff and sales to growers.'
servers:
  - url: http://localhost:4010
paths:
  /sheds:
    get:
      operationId: sheds/list
      tags:
        - sheds
      summary: List sheds
      parameters:
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/ShedPage'}}}}
    post:
      operationId: sheds/create
      tags:
        - sheds
      summary: Create a shed
      parameters:
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Shed'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Shed'}}}}
  /sheds/{ref}:
    get:
      operationId: sheds/get
      tags:
        - sheds
      summary: Get a shed
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Shed'}}}}
    patch:
      operationId: sheds/amend
      tags:
        - sheds
      summary: Amend a shed
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ShedChange'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Shed'}}}}
    delete:
      operationId: sheds/strike
      tags:
        - sheds
      summary: Delete a shed
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '204': {description: Done}
  /tanks:
    get:
      operationId: tanks/list
      tags:
        - tanks
      summary: List tanks
      parameters:
        - {name: shedRef, in: query, schema: {type: string}}
        - {name: condition, in: query, schema: {type: string, enum: [ready, stocked, fallow]}}
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/TankPage'}}}}
    post:
      operationId: tanks/create
      tags:
        - tanks
      summary: Create a tank
      parameters:
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Tank'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Tank'}}}}
  /tanks/{ref}:
    get:
      operationId: tanks/get
      tags:
        - tanks
      summary: Get a tank
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Tank'}}}}
    patch:
      operationId: tanks/amend
      tags:
        - tanks
      summary: Amend a tank
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/TankChange'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Tank'}}}}
    delete:
      operationId: tanks/strike
      tags:
        - tanks
      summary: Delete a tank
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '204': {description: Done}
  /broods:
    get:
      operationId: broods/list
      tags:
        - broods
      summary: List broods
      parameters:
        - {name: species, in: query, schema: {type: string, enum: [oyster, mussel, scallop, clam]}}
        - {name: stage, in: query, schema: {type: string, enum: [larva, spat, seed]}}
        - {name: tankRef, in: query, schema: {type: string}}
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/BroodPage'}}}}
    post:
      operationId: broods/create
      tags:
        - broods
      summary: Create a brood
      parameters:
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Brood'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Brood'}}}}
  /broods/{ref}:
    get:
      operationId: broods/get
      tags:
        - broods
      summary: Get a brood
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Brood'}}}}
    patch:
      operationId: broods/amend
      tags:
        - broods
      summary: Amend a brood
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/BroodChange'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Brood'}}}}
    delete:
      operationId: broods/strike
      tags:
        - broods
      summary: Delete a brood
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '204': {description: Done}
  /growers:
    get:
      operationId: growers/list
      tags:
        - growers
      summary: List growers
      parameters:
        - {name: loch, in: query, schema: {type: string}}
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/GrowerPage'}}}}
    post:
      operationId: growers/create
      tags:
        - growers
      summary: Create a grower
      parameters:
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Grower'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Grower'}}}}
  /growers/{ref}:
    get:
      operationId: growers/get
      tags:
        - growers
      summary: Get a grower
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Grower'}}}}
    patch:
      operationId: growers/amend
      tags:
        - growers
      summary: Amend a grower
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/GrowerChange'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Grower'}}}}
    delete:
      operationId: growers/strike
      tags:
        - growers
      summary: Delete a grower
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '204': {description: Done}
  /consignments:
    get:
      operationId: consignments/list
      tags:
        - consignments
      summary: List consignments
      parameters:
        - {name: growerRef, in: query, schema: {type: string}}
        - {name: phase, in: query, schema: {type: string, enum: [draft, packed, dispatched, void]}}
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/ConsignmentPage'}}}}
    post:
      operationId: consignments/create
      tags:
        - consignments
      summary: Create a consignment
      parameters:
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Consignment'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Consignment'}}}}
  /consignments/{ref}:
    get:
      operationId: consignments/get
      tags:
        - consignments
      summary: Get a consignment
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Consignment'}}}}
    patch:
      operationId: consignments/amend
      tags:
        - consignments
      summary: Amend a consignment
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ConsignmentChange'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Consignment'}}}}
    delete:
      operationId: consignments/strike
      tags:
        - consignments
      summary: Delete a consignment
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '204': {description: Done}
  /cultures:
    get:
      operationId: cultures/list
      tags:
        - cultures
      summary: List cultures
      parameters:
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/CulturePage'}}}}
    post:
      operationId: cultures/create
      tags:
        - cultures
      summary: Create a culture
      parameters:
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Culture'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Culture'}}}}
  /cultures/{ref}:
    get:
      operationId: cultures/get
      tags:
        - cultures
      summary: Get a culture
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Culture'}}}}
    patch:
      operationId: cultures/amend
      tags:
        - cultures
      summary: Amend a culture
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/CultureChange'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Culture'}}}}
    delete:
      operationId: cultures/strike
      tags:
        - cultures
      summary: Delete a culture
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '204': {description: Done}
  /technicians:
    get:
      operationId: technicians/list
      tags:
        - technicians
      summary: List technicians
      parameters:
        - {name: grade, in: query, schema: {type: string, enum: [trainee, hand, lead]}}
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/TechnicianPage'}}}}
    post:
      operationId: technicians/create
      tags:
        - technicians
      summary: Create a technician
      parameters:
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Technician'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Technician'}}}}
  /technicians/{ref}:
    get:
      operationId: technicians/get
      tags:
        - technicians
      summary: Get a technician
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Technician'}}}}
    patch:
      operationId: technicians/amend
      tags:
        - technicians
      summary: Amend a technician
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/TechnicianChange'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Technician'}}}}
    delete:
      operationId: technicians/strike
      tags:
        - technicians
      summary: Delete a technician
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '204': {description: Done}
  /rounds:
    get:
      operationId: rounds/list
      tags:
        - rounds
      summary: List rounds
      parameters:
        - {name: technicianRef, in: query, schema: {type: string}}
        - {name: signedOff, in: query, schema: {type: boolean}}
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/RoundPage'}}}}
    post:
      operationId: rounds/create
      tags:
        - rounds
      summary: Create a round
      parameters:
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Round'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Round'}}}}
  /rounds/{ref}:
    get:
      operationId: rounds/get
      tags:
        - rounds
      summary: Get a round
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Round'}}}}
    patch:
      operationId: rounds/amend
      tags:
        - rounds
      summary: Amend a round
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/RoundChange'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Round'}}}}
    delete:
      operationId: rounds/strike
      tags:
        - rounds
      summary: Delete a round
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '204': {description: Done}
  /upsets:
    get:
      operationId: upsets/list
      tags:
        - upsets
      summary: List upsets
      parameters:
        - {name: standing, in: query, schema: {type: string, enum: [live, settled]}}
        - {name: gravity, in: query, schema: {type: string, enum: [slight, serious, dire]}}
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/UpsetPage'}}}}
    post:
      operationId: upsets/create
      tags:
        - upsets
      summary: Create an upset
      parameters:
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Upset'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Upset'}}}}
  /upsets/{ref}:
    get:
      operationId: upsets/get
      tags:
        - upsets
      summary: Get an upset
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Upset'}}}}
    patch:
      operationId: upsets/amend
      tags:
        - upsets
      summary: Amend an upset
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/UpsetChange'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Upset'}}}}
    delete:
      operationId: upsets/strike
      tags:
        - upsets
      summary: Delete an upset
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '204': {description: Done}
  /broods/{ref}/decant:
    post:
      operationId: broods/decant
      tags:
        - broods
      summary: Move a brood to another tank
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [intoTankRef], properties: {intoTankRef: {type: string, description: The tank must be ready.}}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Brood'}}}}
  /broods/{ref}/losses:
    post:
      operationId: broods/recordLoss
      tags:
        - broods
      summary: Record deaths in a brood
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [thousands, cause], properties: {thousands: {type: integer}, cause: {type: string, enum: [vibrio, handling, unknown]}}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Brood'}}}}
  /tanks/{ref}/readings:
    post:
      operationId: readings/log
      tags:
        - readings
      summary: Log a probe reading
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Reading'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Reading'}}}}
  /readings/search:
    post:
      operationId: readings/search
      tags:
        - readings
      summary: Search probe readings
      parameters:
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, properties: {where: {type: object, description: Conditions by field., additionalProperties: true, example: {probe: {is: salinity}, level: {over: 340, under: 400}}}, cursor: {type: string}, limit: {type: integer, maximum: 25}}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/ReadingPage'}}}}
  /consignments/{ref}/lines:
    post:
      operationId: consignments/addLine
      tags:
        - consignments
      summary: Add a line to a draft consignment
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Line'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Consignment'}}}}
  /consignments/{ref}/lines/{lineRef}:
    delete:
      operationId: consignments/dropLine
      tags:
        - consignments
      summary: Remove a line from a draft consignment
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {name: lineRef, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Consignment'}}}}
  /consignments/{ref}/pack:
    post:
      operationId: consignments/pack
      tags:
        - consignments
      summary: Pack a draft consignment
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Consignment'}}}}
  /consignments/{ref}/dispatch:
    post:
      operationId: consignments/dispatch
      tags:
        - consignments
      summary: Dispatch a packed consignment
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [docket], properties: {docket: {type: string, description: The carrier's number.}}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Consignment'}}}}
  /growers/{ref}/remarks:
    get:
      operationId: growers/listRemarks
      tags:
        - growers
      summary: List the remarks on a grower
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/RemarkPage'}}}}
    post:
      operationId: growers/addRemark
      tags:
        - growers
      summary: Add a remark on a grower
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Remark'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Remark'}}}}
  /cultures/{ref}/top-up:
    post:
      operationId: cultures/topUp
      tags:
        - cultures
      summary: Add stock to a culture
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [litres], properties: {litres: {type: integer}}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Culture'}}}}
  /rounds/{ref}/sign-off:
    post:
      operationId: rounds/signOff
      tags:
        - rounds
      summary: Mark a round as done
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Round'}}}}
  /upsets/{ref}/settle:
    post:
      operationId: upsets/settle
      tags:
        - upsets
      summary: Close an upset
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [remedy], properties: {remedy: {type: string}}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Upset'}}}}
  /protocols:
    get:
      operationId: protocols/list
      tags:
        - protocols
      summary: List the written procedures
      parameters:
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/ProtocolPage'}}}}
  /reports/survival:
    get:
      operationId: reports/survival
      tags:
        - reports
      summary: Get survival rates by species
      parameters:
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {}}}}
  /ledgers:
    post:
      operationId: ledgers/start
      tags:
        - ledgers
      summary: Start an export of the stock ledger
      parameters:
        - {$ref: '#/components/parameters/shift'}
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [species], properties: {species: {type: string, enum: [oyster, mussel, scallop, clam]}}}}}
      responses:
        '202': {description: Started, headers: {Location: {schema: {type: string}}}}
  /ledgers/{ref}:
    get:
      operationId: ledgers/get
      tags:
        - ledgers
      summary: Get an export of the stock ledger
      parameters:
        - {name: ref, in: path, required: true, schema: {type: string}}
        - {$ref: '#/components/parameters/shift'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Ledger'}}}}
components:
  parameters:
    cursor:
      name: cursor
      in: query
      schema:
        type: string
    limit:
      name: limit
      in: query
      schema:
        type: integer
        maximum: 25
        default: 25
    shift:
      name: X-Shift
      in: header
      description: Names the shift in the audit trail.
      schema:
        type: string
  schemas:
    Line:
      type: object
      required:
        - broodRef
        - thousands
        - unitPrice
      properties:
        ref: {type: string, readOnly: true}
        broodRef: {type: string}
        thousands: {type: integer, description: How many thousand animals.}
        unitPrice: {type: integer, description: In pence for each thousand.}
    Reading:
      type: object
      required:
        - probe
        - level
        - takenOn
      properties:
        ref: {type: string, readOnly: true}
        tankRef: {type: string, readOnly: true}
        probe: {type: string, enum: [temperature, oxygen, salinity]}
        level: {type: integer, description: In tenths of the probe's unit.}
        takenOn: {type: string, format: date}
    Remark:
      type: object
      required:
        - text
      properties:
        ref: {type: string, readOnly: true}
        growerRef: {type: string, readOnly: true}
        text: {type: string}
    Protocol:
      type: object
      properties:
        ref: {type: string}
        title: {type: string}
        text: {type: string, description: The whole procedure.}
    Ledger:
      type: object
      properties:
        ref: {type: string}
        progress: {type: string, enum: [running, done]}
        rows: {type: integer}
        checksum: {type: string}
    Shed:
      type: object
      required:
        - name
        - water
      properties:
        ref: {type: string, readOnly: true}
        name: {type: string}
        water: {type: string, enum: [raw, filtered, sterile]}
        keeperRef: {type: string, description: The technician in charge.}
        revision: {type: integer, readOnly: true}
    ShedChange:
      type: object
      properties:
        name: {type: string}
        water: {type: string, enum: [raw, filtered, sterile]}
        keeperRef: {type: string, description: The technician in charge.}
    ShedPage:
      type: object
      required:
        - entries
        - nextCursor
      properties:
        entries: {type: array, items: {$ref: '#/components/schemas/Shed'}}
        nextCursor: {type: [string, 'null']}
    Tank:
      type: object
      required:
        - tag
        - shedRef
        - litres
      properties:
        ref: {type: string, readOnly: true}
        tag: {type: string, description: What is painted on the tank.}
        shedRef: {type: string}
        litres: {type: integer}
        setpoint: {type: integer, description: 'The target temperature, in tenths of a degree Celsius.'}
        condition: {type: string, enum: [ready, stocked, fallow]}
        alarms: {type: object, description: Limits by probe., additionalProperties: true, example: {oxygen: {under: 60}, salinity: {over: 360}}}
        revision: {type: integer, readOnly: true}
    TankChange:
      type: object
      properties:
        tag: {type: string, description: What is painted on the tank.}
        shedRef: {type: string}
        litres: {type: integer}
        setpoint: {type: integer, description: 'The target temperature, in tenths of a degree Celsius.'}
        condition: {type: string, enum: [ready, stocked, fallow]}
        alarms: {type: object, description: Limits by probe., additionalProperties: true, example: {oxygen: {under: 60}, salinity: {over: 360}}}
    TankPage:
      type: object
      required:
        - entries
        - nextCursor
      properties:
        entries: {type: array, items: {$ref: '#/components/schemas/Tank'}}
        nextCursor: {type: [string, 'null']}
    Brood:
      type: object
      required:
        - code
        - species
        - headcount
      properties:
        ref: {type: string, readOnly: true}
        code: {type: string}
        species: {type: string, enum: [oyster, mussel, scallop, clam]}
        stage: {type: string, enum: [larva, spat, seed]}
        headcount: {type: integer, description: In thousands of animals.}
        spawnedOn: {type: string, format: date}
        tankRef: {type: string, description: Change it by a decant., readOnly: true}
        revision: {type: integer, readOnly: true}
    BroodChange:
      type: object
      properties:
        code: {type: string}
        species: {type: string, enum: [oyster, mussel, scallop, clam]}
        stage: {type: string, enum: [larva, spat, seed]}
        headcount: {type: integer, description: In thousands of animals.}
        spawnedOn: {type: string, format: date}
    BroodPage:
      type: object
      required:
        - entries
        - nextCursor
      properties:
        entries: {type: array, items: {$ref: '#/components/schemas/Brood'}}
        nextCursor: {type: [string, 'null']}
    Grower:
      type: object
      required:
        - tradingName
        - loch
      properties:
        ref: {type: string, readOnly: true}
        tradingName: {type: string}
        loch: {type: string, description: Where the grower farms.}
        contact: {type: object, properties: {person: {type: string}, email: {type: string}}}
        creditLimit: {type: integer, description: In pence.}
        onHold: {type: boolean, description: A grower on hold gets no dispatches.}
        revision: {type: integer, readOnly: true}
    GrowerChange:
      type: object
      properties:
        tradingName: {type: string}
        loch: {type: string, description: Where the grower farms.}
        contact: {type: object, properties: {person: {type: string}, email: {type: string}}}
        creditLimit: {type: integer, description: In pence.}
        onHold: {type: boolean, description: A grower on hold gets no dispatches.}
    GrowerPage:
      type: object
      required:
        - entries
        - nextCursor
      properties:
        entries: {type: array, items: {$ref: '#/components/schemas/Grower'}}
        nextCursor: {type: [string, 'null']}
    Consignment:
      type: object
      required:
        - growerRef
        - dueOn
      properties:
        ref: {type: string, readOnly: true}
        growerRef: {type: string}
        dueOn: {type: string, format: date}
        carriage: {type: string, enum: [van, ferry, collect]}
        phase: {type: string, enum: [draft, packed, dispatched, void], readOnly: true}
        lines: {type: array, items: {$ref: '#/components/schemas/Line'}, readOnly: true}
        worth: {type: integer, description: 'The sum of the lines, in pence.', readOnly: true}
        revision: {type: integer, readOnly: true}
    ConsignmentChange:
      type: object
      properties:
        growerRef: {type: string}
        dueOn: {type: string, format: date}
        carriage: {type: string, enum: [van, ferry, collect]}
    ConsignmentPage:
      type: object
      required:
        - entries
        - nextCursor
      properties:
        entries: {type: array, items: {$ref: '#/components/schemas/Consignment'}}
        nextCursor: {type: [string, 'null']}
    Culture:
      type: object
      required:
        - strain
      properties:
        ref: {type: string, readOnly: true}
        strain: {type: string, description: The algae that are grown as feed.}
        reorderAt: {type: integer, description: In litres.}
        supplier: {type: string}
        onHand: {type: integer, description: In litres., readOnly: true}
        revision: {type: integer, readOnly: true}
    CultureChange:
      type: object
      properties:
        strain: {type: string, description: The algae that are grown as feed.}
        reorderAt: {type: integer, description: In litres.}
        supplier: {type: string}
    CulturePage:
      type: object
      required:
        - entries
        - nextCursor
      properties:
        entries: {type: array, items: {$ref: '#/components/schemas/Culture'}}
        nextCursor: {type: [string, 'null']}
    Technician:
      type: object
      required:
        - fullName
        - grade
      properties:
        ref: {type: string, readOnly: true}
        fullName: {type: string}
        grade: {type: string, enum: [trainee, hand, lead]}
        active: {type: boolean}
        revision: {type: integer, readOnly: true}
    TechnicianChange:
      type: object
      properties:
        fullName: {type: string}
        grade: {type: string, enum: [trainee, hand, lead]}
        active: {type: boolean}
    TechnicianPage:
      type: object
      required:
        - entries
        - nextCursor
      properties:
        entries: {type: array, items: {$ref: '#/components/schemas/Technician'}}
        nextCursor: {type: [string, 'null']}
    Round:
      type: object
      required:
        - chore
        - tankRef
        - dueOn
      properties:
        ref: {type: string, readOnly: true}
        chore: {type: string, enum: [feed, scrub, grade, sample]}
        tankRef: {type: string}
        technicianRef: {type: string}
        dueOn: {type: string, format: date}
        signedOff: {type: boolean, readOnly: true}
        revision: {type: integer, readOnly: true}
    RoundChange:
      type: object
      properties:
        chore: {type: string, enum: [feed, scrub, grade, sample]}
        tankRef: {type: string}
        technicianRef: {type: string}
        dueOn: {type: string, format: date}
    RoundPage:
      type: object
      required:
        - entries
        - nextCursor
      properties:
        entries: {type: array, items: {$ref: '#/components/schemas/Round'}}
        nextCursor: {type: [string, 'null']}
    Upset:
      type: object
      required:
        - headline
        - tankRef
        - gravity
      properties:
        ref: {type: string, readOnly: true}
        headline: {type: string}
        tankRef: {type: string}
        gravity: {type: string, enum: [slight, serious, dire]}
        standing: {type: string, enum: [live, settled], readOnly: true}
        remedy: {type: string, readOnly: true}
        revision: {type: integer, readOnly: true}
    UpsetChange:
      type: object
      properties:
        headline: {type: string}
        tankRef: {type: string}
        gravity: {type: string, enum: [slight, serious, dire]}
    UpsetPage:
      type: object
      required:
        - entries
        - nextCursor
      properties:
        entries: {type: array, items: {$ref: '#/components/schemas/Upset'}}
        nextCursor: {type: [string, 'null']}
    ReadingPage:
      type: object
      required:
        - entries
        - nextCursor
      properties:
        entries: {type: array, items: {$ref: '#/components/schemas/Reading'}}
        nextCursor: {type: [string, 'null']}
    RemarkPage:
      type: object
      required:
        - entries
        - nextCursor
      properties:
        entries: {type: array, items: {$ref: '#/components/schemas/Remark'}}
        nextCursor: {type: [string, 'null']}
    ProtocolPage:
      type: object
      required:
        - entries
        - nextCursor
      properties:
        entries: {type: array, items: {$ref: '#/components/schemas/Protocol'}}
        nextCursor: {type: [string, 'null']}
