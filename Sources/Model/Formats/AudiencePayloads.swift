import JSON
import Signals
import Text
import Time

extension Sanction {
    /// Nil for an empty payload, which lifts it.
    package init?(_ payload: JSONValue) throws(Refusal) {
        guard !payload.isEmptyPayload else { return nil }
        let word = (payload.string ?? payload["state"]?.string ?? "").trimmed.lowercased()
        guard let state = State(rawValue: word) else {
            throw Refusal(#"write ban, mute or {"state":"mute","until":TIME}"#)
        }
        // A misspelt `until` would make it last for ever.
        if let stray = payload.object?.fields.first(where: { !["state", "until", "reason"].contains($0.key) }) {
            throw Refusal("'\(stray.key.excerpt)' is none of state, until and reason")
        }
        self.init(state, until: try payload.object?.time(at: "until"), reason: payload["reason"])
    }
}

extension JSONObject {
    /// Nil if it is absent or null.
    package func time(at key: String) throws(Refusal) -> Timestamp? {
        guard let value = self[key], value != .null else { return nil }
        guard let time = Timestamp(value) else {
            throw Refusal("'\(key)' is neither RFC 3339 with a zone nor a count since 1970")
        }
        return time
    }
}

extension Totals {
    private static let form = Refusal(
        #"totals are {"likes":7,"reactions":{"🎉":2}}, or nothing to start again from zero"#)

    /// An empty payload is zero.
    package init(_ bytes: Bytes, limits: AppLimits) throws(Refusal) {
        let payload = try JSONValue(payload: bytes, limits: limits.withEnvelope)
        func count(_ value: JSONValue) throws(Refusal) -> Int {
            guard let count = value.number?.integer, (0...Tally.largestCount).contains(count) else { throw Self.form }
            return count
        }
        self.init(since: payload["since"].flatMap { Timestamp($0) })
        guard !payload.isEmptyPayload else { return }
        tally.likes = try count(payload["likes"] ?? .null)
        guard let listed = (payload["reactions"] ?? JSONObject().json).object else { throw Self.form }
        for field in listed.fields.prefix(1000) { tally.add(try count(field.value), of: field.key.excerpt) }
    }
}
