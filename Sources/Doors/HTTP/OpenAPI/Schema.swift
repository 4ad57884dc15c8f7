import JSON
import Signals

/// A literal inside a literal needs its type spelled.
func object(_ fields: JSONObject) -> JSONObject { fields }

/// The shapes of what the routes take and give.
enum Schema {
    static let text: JSONObject = ["type": "string"]

    private static let number: JSONObject = ["type": "number"]
    private static let count: JSONObject = ["type": "integer"]
    private static let flag: JSONObject = ["type": "boolean"]
    private static let time: JSONObject = ["type": "string", "format": "date-time"]
    private static let open: JSONObject = ["type": "object"]
    private static let duration: JSONObject = [
        "type": ["number", "string"], "description": "Seconds, or a time such as 2m",
    ]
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
        let state = object(["enum": ["ban", "mute"]])
        let fix = record(["lat": number, "lon": number], measures, ["spike": flag])
        let stop = record(["from": time, "to": time, "seconds": count, "lat": number, "lon": number])
        let listed = record([
            "room": text, "members": count, "viewers": orNull(count), "totals": orNull(record(tally)),
            "data": JSONObject(),
        ])
        return [
            "Room": record(
                ["room": text, "members": list(reference("Member")), "positions": list(reference("Location"))],
                [
                    "stats": record(["members": count], ["viewers": count, "totals": record(tally)], tally),
                    "next": next, "settings": open,
                ]),
            "Rooms": record(["rooms": list(listed)], ["next": next]),
            "Settings": settings,
            "LastStats": record(
                ["room": text, "members": count, "ended": flag], tally, ["viewers": count, "totals": record(tally)]),
            "Bans": record(
                ["bans": list(record(["user": text, "state": state], ["until": time, "reason": JSONObject()]))],
                ["next": next]),
            "Member": record(
                ["signal": constant("presence"), "room": text, "user": text, "online": flag], extras,
                ["time": time, "data": open]),
            "Location": record(
                ["signal": constant("location"), "room": text, "user": text, "lat": number, "lon": number], extras,
                measures, ["zones": list(text)]),
            "User": record([
                "user": text, "name": orNull(text), "online": flag, "last_seen": orNull(time),
                "position": orNull(position),
                "zones": list(text),
            ]),
            "Features": record(["type": constant("FeatureCollection"), "features": list(feature)], ["next": next]),
            "Ban": record([:], ["state": state, "until": time, "reason": text]),
            "Done": record(["ok": flag]),
            "Track": object([
                "anyOf": [record(["points": list(fix), "distance": count, "stops": list(stop)], ["next": next]), fix]
            ]),
            "Erased": record(["ok": flag, "retained": list(text)]),
            "Zone": record([:], zone),
            "Zones": record(["zones": list(record(["zone": text], zone, ["fixed": flag]))], ["next": next]),
            "Error": record(["error": text, "code": object(["enum": WebError.allCodes])]),
        ]
    }

    private static var zone: JSONObject {
        let metres: JSONObject = ["type": ["number", "string"], "description": "Metres, or a length such as 1.5km"]
        return [
            "lat": number, "lon": number, "radius": metres, "geometry": open, "margin": metres, "dwell": duration,
            "users": list(text), "until": time, "data": JSONObject(),
        ]
    }

    private static var settings: JSONObject {
        let signals = list(["enum": Signal.Kind.allCases.map(\.rawValue)])
        let lists: JSONObject = ["send": signals, "receive": signals]
        let entrance = record([:], lists, ["open": flag, "signed_in": flag])
        return record(
            [:],
            [
                "totals": flag, "crowd": record(["rate": count]),
                "presence": record([:], ["grace": duration, "remember": duration]),
                "location": record([:], ["keep": flag, "max_speed": number, "max_accuracy": number]),
                "reactions": record([:], ["allow": list(text), "per_user": count, "per_address": count]),
                "http": entrance, "socketio": entrance, "pusher": record([:], lists), "videosdk": record([:], lists),
                "until": time, "data": JSONObject(),
            ])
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
