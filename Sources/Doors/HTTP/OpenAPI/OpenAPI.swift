import JSON
import Signals
import Tracks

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
        let name = parameter("name", in: "path", ["type": "string", "pattern": "^[A-Za-z0-9_.:-]{1,64}$"])
        let ban = body("Without one, a ban", Schema.reference("Ban"))
        let bans = json("A page", "Bans")
        let zone = parameter("zone", in: "path", ["type": "string", "minLength": 1, "maxLength": 128])
        let features = answer("One Point for each user", "application/geo+json", Schema.reference("Features"))
        return [
            "/rooms": object([
                "get": operation(
                    "listRooms", "The rooms that are in use or managed",
                    paging(1000) + [parameter("prefix", in: "query", Schema.text)], json("A page", "Rooms"),
                    inRoom: false)
            ]),
            "/rooms/{room}": object([
                "get": operation("readRoom", "Members, positions and counts", paging(1000), json("A page", "Room")),
                "put": operation(
                    "putRoom", "Make or change a managed room", [], done,
                    body: body("They replace those that it had", Schema.reference("Settings"))),
                "delete": operation("endRoom", "End a managed room", [], json("Its last stats", "LastStats")),
            ]),
            "/rooms/{room}/events/{name}": object([
                "post": operation(
                    "announce", "Send the room's apps an event of the backend's own", [name], done,
                    body: body("Its data, as JSON or text"))
            ]),
            "/rooms/{room}/bans": object(["get": operation("listBans", "Its bans and mutes", paging(1000), bans)]),
            "/bans": object([
                "get": operation(
                    "listGlobalBans", "The bans and mutes that hold in every room", paging(1000), bans, inRoom: false)
            ]),
            "/bans/{user}": object([
                "put": operation("banGlobally", "Ban or mute in every room", [user], done, body: ban, inRoom: false),
                "delete": operation("liftGlobally", "Lift that", [user], done, inRoom: false),
            ]),
            "/rooms/{room}/users/{user}": object([
                "get": operation("readUser", "Where a user is, or was last seen", [user], json("The user", "User")),
                "delete": operation(
                    "eraseUser", "Erase all that is held of a user", [user], json("It is done", "Erased")),
            ]),
            "/rooms/{room}/users/{user}/track": object([
                "get": operation(
                    "readTrack", "Where a user has been. With `format` it is a file, and with `at` one fix",
                    [user] + TrackQuery.keys.map { parameter($0, in: "query", Schema.text) },
                    json("A page, or a fix", "Track"))
            ]),
            "/rooms/{room}/zones": object([
                "get": operation("listZones", "Its zones", paging(1000), json("A page", "Zones"))
            ]),
            "/rooms/{room}/zones/{zone}": object([
                "put": operation(
                    "putZone", "Make or replace a zone", [zone], done,
                    body: body("A circle or a geometry", Schema.reference("Zone"))),
                "delete": operation("deleteZone", "Delete a zone", [zone], done),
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
                    "ban", "Ban or mute", [user], done, body: ban),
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
        _ id: String, _ summary: String, _ parameters: [JSONObject], _ success: JSONObject, body: JSONObject? = nil,
        inRoom: Bool = true
    ) -> JSONObject {
        let room = parameter("room", in: "path", ["type": "string", "pattern": "^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"])
        let answers = [.init("200", success.json)] + refusals.map { JSONObject.Field($0, json($1, "Error").json) }
        return [
            "operationId": id, "summary": summary, "parameters": (inRoom ? [room] : []) + parameters,
            "requestBody": body,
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
