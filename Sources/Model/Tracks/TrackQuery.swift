import Formats
import JSON
import Signals
import Text
import Time

/// A question about one user's track.
package struct TrackQuery {
    package enum Format: String, CaseIterable {
        case json, gpx, geojson, csv

        package var contentType: String {
            switch self {
            case .json: "application/json"
            case .gpx: "application/gpx+xml"
            case .geojson: "application/geo+json"
            case .csv: "text/csv; charset=utf-8"
            }
        }
    }

    package static let keys = ["from", "to", "at", "format", "limit", "after"]
    package static let mostFixes = 100_000
    private static let longestSpan = 31
    private static let longestPage = 10_000

    package let key: RoomUser
    /// Both ends are in it.
    package let span: ClosedRange<Timestamp>
    /// Set if it asks only for the fix that is nearest to this.
    package let moment: Timestamp?
    package let format: Format
    let limit: Int
    let after: Timestamp?

    /// Each value may be text, as in a URL.
    package init(_ fields: JSONObject, about key: RoomUser, now: Timestamp) throws(Refusal) {
        if let unknown = fields.fields.first(where: { !Self.keys.contains($0.key) }) {
            throw Refusal("'\(unknown.key.excerpt)' is unknown. A track takes " + Self.keys.joined(separator: ", "))
        }
        func time(_ name: String) throws(Refusal) -> Timestamp? {
            guard let value = fields[name], value != .null else { return nil }
            // In a URL, the plus of a zone comes as a space.
            let spellings = [value] + (value.string.map { [$0.replacingBytes(of: " ", with: "+").json] } ?? [])
            guard let time = spellings.lazy.compactMap({ Timestamp($0) }).first else {
                throw Refusal(
                    "'\(name)' is no time. Give one with its zone, such as 2026-12-25T09:00:00Z, or seconds since 1970")
            }
            return time
        }
        self.key = key
        (moment, after) = (try time("at"), try time("after"))
        let (from, to) = (try time("from"), try time("to"))
        // A device's clock may be a little ahead.
        let end = to ?? max(now.adding(Verdict.clockTolerance), from ?? now)
        let start = from ?? (to ?? now).adding(-86_400)
        guard start <= end else { throw Refusal("'from' is after 'to'") }
        guard (to ?? now).seconds - start.seconds <= Double(Self.longestSpan) * 86_400 + 3600 else {
            throw Refusal("a span may be \(Self.longestSpan) days long. Ask for a shorter one")
        }
        span = start...end
        guard let format = Format(rawValue: fields["format"]?.plainText.asciiLowercased ?? "json") else {
            throw Refusal("'format' is one of " + Format.allCases.map(\.rawValue).joined(separator: ", "))
        }
        self.format = format
        guard let limit = Int(fields["limit"]?.plainText ?? "\(Self.longestPage)"),
            (1...Self.longestPage).contains(limit)
        else {
            throw Refusal("'limit' is a whole number from 1 to \(Self.longestPage)")
        }
        self.limit = limit
        guard moment == nil || fields.fields.count == 1 else {
            throw Refusal("'at' asks for one fix, and goes with no other parameter")
        }
    }

    /// The path of the page that follows this time.
    func next(after time: Timestamp) -> String {
        let user = key.user.text.percentEncoded {
            !$0.isASCII || !(UInt8($0.value).isLetter || UInt8($0.value).isDigit || "-_".unicodeScalars.contains($0))
        }
        return
            "/rooms/\(key.room)/users/\(user)/track?from=\(span.lowerBound)&to=\(span.upperBound)&limit=\(limit)&after=\(time)"
    }
}

extension Timestamp {
    package func adding(_ time: Seconds) -> Timestamp { Timestamp(milliseconds: milliseconds + Int(time * 1000)) }
}
