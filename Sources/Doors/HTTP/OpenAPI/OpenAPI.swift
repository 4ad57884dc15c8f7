import JSON
import Signals

/// The door's routes, as OpenAPI 3.1.
enum OpenAPI {
    static func document(version: String) -> JSONObject {
        let credentials: JSONObject = [
            "bearer": object(["type": "http", "scheme": "bearer", "description": "The API key, or a token"]),
            "basic": object(["type": "http", "scheme": "basic", "description": "The same, as the password"]),
            "token": object(["type": "apiKey", "in": "query", "name": "token", "description": "A token"]),
        ]
        let anyOne = credentials.fields.map { JSONObject(fields: [.init($0.key, .array([]))]) }
        return [
            "openapi": "3.1.0",
            "info": object(["title": "Gangway", "version": version, "description": "Rooms over plain HTTP."]),
            "security": anyOne + [JSONObject()],
            "paths": paths,
            "components": object(["securitySchemes": credentials, "schemas": Schema.named]),
        ]
    }

    private static var paths: JSONObject {
        let done = json("The broker has it", "Done")
        let payload = body("Any payload that the signal's topic reads")
        let signal = parameter("signal", in: "path", ["enum": Signal.Kind.allCases.map(\.rawValue)])
        let stream = answer("`snapshot`, then an event for each signal", "text/event-stream", Schema.text)
        let noted = object(["description": "It was taken. OwnTracks is answered `[]`, and the others nothing"])
        let fix = ["id", "lat", "lon", "timestamp", "speed", "bearing", "accuracy", "altitude", "batt"].map {
            parameter($0, in: "query", Schema.text)
        }
        let listening = [
            parameter("present", in: "query", Schema.text), parameter("last_event_id", in: "query", Schema.text),
            parameter("lastEventId", in: "query", Schema.text), parameter("Last-Event-ID", in: "header", Schema.text),
        ]
        let features = answer("One Point for each user", "application/geo+json", Schema.reference("Features"))
        return [
            "/rooms/{room}": object([
                "get": operation("readRoom", "Members, positions and counts", paging(1000), json("A page", "Room"))
            ]),
            "/rooms/{room}/users/{user}": object([
                "get": operation("readUser", "Where a user is, or was last seen", [user], json("The user", "User"))
            ]),
            "/rooms/{room}/positions": object([
                "get": operation("readPositions", "Positions as GeoJSON", paging(10_000), features)
            ]),
            "/rooms/{room}/events": object(["get": operation("listen", "Server-Sent Events", listening, stream)]),
            "/rooms/{room}/{signal}": object([
                "post": operation("send", "Send a signal", [signal], done, body: payload)
            ]),
            "/rooms/{room}/{signal}/{user}": object([
                "post": operation("sendAs", "Send a signal as a user", [signal, user], done, body: payload)
            ]),
            "/rooms/{room}/track": object([
                "get": operation("trackByGet", "A fix from OsmAnd", fix, noted),
                "post": operation(
                    "track", "A fix from Traccar Client or OwnTracks", fix, noted, body: body("Its JSON")),
            ]),
            "/rooms/{room}/bans/{user}": object([
                "put": operation(
                    "ban", "Ban or mute", [user], done, body: body("Without one, a ban", Schema.reference("Ban"))),
                "delete": operation("lift", "Lift a ban or a mute", [user], done),
            ]),
        ]
    }

    private static let refusals: KeyValuePairs = [
        "400": "It cannot be read", "401": "No credential, or none that is valid", "403": "Not allowed",
        "404": "No such room, route or user", "405": "Another route has this path", "413": "Too large",
        "429": "Too many requests", "503": "The room is loading, the broker is away, or a table is full",
    ]

    private static var user: JSONObject {
        parameter("user", in: "path", ["type": "string", "minLength": 1, "maxLength": 128])
    }

    private static func paging(_ most: Int) -> [JSONObject] {
        [
            parameter("limit", in: "query", ["type": "integer", "minimum": 1, "maximum": most]),
            parameter("after", in: "query", ["type": "string", "maxLength": 128]),
        ]
    }

    private static func operation(
        _ id: String, _ summary: String, _ parameters: [JSONObject], _ success: JSONObject, body: JSONObject? = nil
    ) -> JSONObject {
        let room = parameter("room", in: "path", ["type": "string", "pattern": "^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"])
        let answers = [.init("200", success.json)] + refusals.map { JSONObject.Field($0, json($1, "Error").json) }
        return [
            "operationId": id, "summary": summary, "parameters": [room] + parameters, "requestBody": body,
            "responses": JSONObject(fields: answers),
        ]
    }

    private static func parameter(_ name: String, in place: String, _ schema: JSONObject) -> JSONObject {
        ["name": name, "in": place, "required": place == "path", "schema": schema]
    }

    private static func body(_ description: String, _ schema: JSONObject = [:]) -> JSONObject {
        answer(description, "application/json", schema)
    }

    private static func json(_ description: String, _ schema: String) -> JSONObject {
        answer(description, "application/json", Schema.reference(schema))
    }

    private static func answer(_ description: String, _ type: String, _ schema: JSONObject) -> JSONObject {
        ["description": description, "content": JSONObject(fields: [.init(type, object(["schema": schema]).json)])]
    }
}

/// A literal inside a literal needs its type spelled.
private func object(_ fields: JSONObject) -> JSONObject { fields }

private enum Schema {
    static let text: JSONObject = ["type": "string"]

    private static let number: JSONObject = ["type": "number"]
    private static let count: JSONObject = ["type": "integer"]
    private static let flag: JSONObject = ["type": "boolean"]
    private static let time: JSONObject = ["type": "string", "format": "date-time"]
    private static let open: JSONObject = ["type": "object"]
    private static let next: JSONObject = ["type": "string", "description": "The next page's path, if there is one"]

    static func reference(_ name: String) -> JSONObject { ["$ref": "#/components/schemas/\(name)"] }

    static var named: JSONObject {
        let measures: JSONObject = [
            "accuracy": number, "altitude": number, "speed": number, "heading": number, "time": time, "data": open,
        ]
        let extras: JSONObject = [
            "name": text, "info": JSONObject(), "guest": flag, "ttl": number, "event_id": text, "via": text,
        ]
        let tally: JSONObject = [
            "likes": count, "reactions": object(["type": "object", "additionalProperties": count]),
        ]
        let point = record(["type": constant("Point"), "coordinates": list(number)])
        let properties = record(["user": text, "online": flag, "zones": list(text)], ["name": text], measures)
        let feature = record(["type": constant("Feature"), "id": text, "geometry": point, "properties": properties])
        let position = record(["lat": number, "lon": number], measures)
        return [
            "Room": record(
                ["room": text, "members": list(reference("Member")), "positions": list(reference("Location"))],
                [
                    "stats": record(["members": count], ["viewers": count, "totals": record(tally)], tally),
                    "next": next,
                ]),
            "Member": record(
                ["signal": constant("presence"), "room": text, "user": text, "online": flag], extras,
                ["time": time, "data": open]),
            "Location": record(
                ["signal": constant("location"), "room": text, "user": text, "lat": number, "lon": number], extras,
                measures, ["zones": list(text)]),
            "User": record([
                "user": text, "name": orNull(text), "online": flag, "last_seen": time, "position": orNull(position),
                "zones": list(text),
            ]),
            "Features": record(["type": constant("FeatureCollection"), "features": list(feature)], ["next": next]),
            "Ban": record([:], ["state": object(["enum": ["ban", "mute"]]), "until": time, "reason": text]),
            "Done": record(["ok": flag]),
            "Error": record(["error": text, "code": object(["enum": WebError.allCodes])]),
        ]
    }

    private static func record(_ required: JSONObject, _ optional: JSONObject...) -> JSONObject {
        [
            "type": "object", "required": required.fields.map(\.key), "additionalProperties": false,
            "properties": JSONObject(fields: required.fields + optional.flatMap(\.fields)),
        ]
    }

    private static func list(_ item: JSONObject) -> JSONObject { ["type": "array", "items": item] }

    private static func constant(_ value: String) -> JSONObject { ["const": value] }

    private static func orNull(_ schema: JSONObject) -> JSONObject { ["anyOf": [schema, ["type": "null"]]] }
}
