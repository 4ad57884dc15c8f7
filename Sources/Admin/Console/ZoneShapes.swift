import Text

/// As many of a room's zones as a browser can draw. They are cut out of the text, since parsing it would take a turn.
struct ZoneShapes {
    private static let zoneLimit = 2000
    private static let byteLimit = 2 << 20
    /// A feature lies in a list, which lies in the collection.
    private static let featureDepth = 2

    private let collection: Bytes

    /// A GeoJSON FeatureCollection that we wrote, or nothing.
    init(_ collection: Bytes) { self.collection = collection }

    var message: Bytes {
        let head = Bytes(#"{"type":"zones","shapes":"#)
        guard !collection.isEmpty else { return head + Bytes("null}") }
        guard let end = endOfPart else { return head + collection + Bytes("}") }
        return head + (end == 0 ? Bytes("null") : collection[..<end] + Bytes("]}")) + Bytes(#","isPartial":true}"#)
    }

    /// Just after the last feature that fits, or nil if all do.
    private var endOfPart: Int? {
        var depth = 0
        var features = 0
        var end = 0
        var isInString = false
        var index = 0
        while index < min(collection.count, Self.byteLimit) {
            switch collection[index] {
            case UInt8(ascii: "\\"): index += 1
            case UInt8(ascii: "\""): isInString.toggle()
            case UInt8(ascii: "{") where !isInString, UInt8(ascii: "[") where !isInString:
                if depth == Self.featureDepth, features == Self.zoneLimit { return end }
                depth += 1
            case UInt8(ascii: "}") where !isInString, UInt8(ascii: "]") where !isInString:
                depth -= 1
                guard depth == Self.featureDepth else { break }
                features += 1
                end = index + 1
            default: break
            }
            index += 1
        }
        return collection.count > Self.byteLimit ? end : nil
    }
}
