import Formats
import JSON
import Net
import Signals
import Text
import Time

/// What OsmAnd, GPSLogger, Traccar Client or OwnTracks says in one request. It may have no position.
struct TrackerReport {
    private static let knot = 1852.0 / 3600
    /// Neither OsmAnd nor Traccar Client sends any of these.
    private static let gpsLoggerKeys = ["provider", "prov", "direction", "dir", "acc", "spd", "spd_kph"]

    /// Nil if nothing says who it is.
    private(set) var user: UserID?
    private(set) var fixes: [Result<Signal, Refusal>] = []
    /// To Traccar Client a body would be a command, and OwnTracks wants a list of friends.
    private(set) var answer = HTTPResponse(status: 200)

    /// `known` is whom a token names, which wins over any id in the request.
    init(_ request: HTTPRequest, from known: UserID?, limits: AppLimits) throws(Refusal) {
        user = known
        guard request.body.opensAsJSON || request.contentType == "application/json" else {
            try limits.check(size: request.body.count)
            guard let form = request.body.text else { throw Refusal("the body is not UTF-8") }
            try readFields(request, form: FormFields(form.trimmed))
            return
        }
        let document = try JSONValue(fixes: request.body, limits: limits) { ($0["location"] ?? $0).array }
        if let location = document["location"] {
            try identify(document["device_id"]?.identifier ?? request.query["id"])
            fixes = (location.array ?? [location]).compactMap(readTraccar)
        } else {
            try readOwnTracks(document, request, limits: limits)
        }
    }

    private mutating func readFields(_ request: HTTPRequest, form: FormFields) throws(Refusal) {
        func field(_ names: String...) -> JSONValue? {
            names.lazy.compactMap { form[$0] ?? request.query[$0] }.first { !$0.isEmpty }.map(JSONValue.string)
        }
        func number(_ value: JSONValue?) -> Double? { value?.string.flatMap { Double($0.trimmed) } }
        try identify(field("id", "deviceid", "device")?.string)
        let pair = field("location")?.string?.cut(at: ",")
        let lat = field("lat", "latitude") ?? pair?.before.json
        let lon = field("lon", "lng", "longitude") ?? pair?.after.json
        guard lat != nil || lon != nil, !["false", "0"].contains(field("valid")?.string?.asciiLowercased) else {
            return
        }
        func has(_ names: [String]) -> Bool { names.contains { form[$0] ?? request.query[$0] != nil } }
        let isGPSLogger = has(Self.gpsLoggerKeys)
        // OsmAnd and GPSLogger send metres a second. Traccar Client sends POST with knots, and spells `lat` so.
        var speed = number(field("spd")) ?? Self.scaled(number(field("spd_kph")), by: 1 / 3.6)
        if request.method == "GET" || isGPSLogger {
            speed = speed ?? number(field("speed"))
        } else if !has(["latitude"]) {
            speed = Self.scaled(number(field("speed")), by: Self.knot)
        }
        // GPSLogger's own example of a URL.
        if has(["longitude"]), has(["time"]) { speed = speed ?? number(field("s")) }
        // OsmAnd's `hdop` is metres. Anyone else's is a ratio.
        let isRatio = isGPSLogger || has(["vdop", "pdop", "sat", "sats"])
        let times = [field("timestamp"), field("time")].compactMap { $0 }
        let fields: JSONObject = [
            "lat": lat, "lon": lon, "accuracy": number(field("accuracy", "acc") ?? (isRatio ? nil : field("hdop"))),
            "altitude": number(field("altitude", "alt")), "speed": speed,
            "heading": number(field("bearing", "heading", "direction", "dir")),
            "time": times.lazy.compactMap(Self.time).first?.json ?? times.first,
            "battery": number(field("batt", "battery")), "alarm": field("alarm"),
        ]
        fixes = fix(fields).map { [$0] } ?? []
    }

    private static func scaled(_ number: Double?, by unit: Double) -> Double? {
        number.map { ($0 * unit * 1000).rounded() / 1000 }
    }

    /// The `+` of an offset arrives as a space if the app has not escaped it.
    private static func time(_ value: JSONValue) -> Timestamp? {
        Timestamp(value) ?? value.string.flatMap { Timestamp(iso8601: $0.replacingBytes(of: " ", with: "+")) }
    }

    private func readTraccar(_ location: JSONValue) -> Result<Signal, Refusal>? {
        guard let coords = location["coords"] else { return nil }
        let level = location["battery"]?["level"]?.number?.value
        return fix([
            "lat": coords["latitude"], "lon": coords["longitude"], "accuracy": coords["accuracy"],
            "altitude": coords["altitude"], "speed": coords["speed"], "heading": coords["heading"],
            "time": location["timestamp"], "battery": level.flatMap { $0 < 0 ? nil : ($0 * 100).rounded() },
            "alarm": (location["extras"]?["alarm"] ?? location["alarm"])?.string,
        ])
    }

    private mutating func readOwnTracks(_ document: JSONValue, _ request: HTTPRequest, limits: AppLimits)
        throws(Refusal)
    {
        answer = HTTPResponse(status: 200, contentType: "application/json", body: Bytes("[]"))
        guard document != .string("") else { return }
        let messages = document.array ?? [document]
        guard messages.allSatisfy({ $0["_type"] != nil }) else {
            throw Refusal("JSON here is OwnTracks' or Traccar Client's; any other goes to the room's location route")
        }
        // It would be answered 200 for ever, and never show.
        guard !messages.contains(where: { $0["_type"]?.string == "encrypted" }) else {
            throw Refusal("it is encrypted; remove the app's encryption key, and use TLS")
        }
        let inTopic = messages.first?["topic"]?.string?.fields(separatedBy: "/").dropFirst().first
        try identify(request.headers["x-limit-u"] ?? request.query["u"] ?? request.login?.name ?? inTopic)
        var context = FormatContext()
        context.user = user
        context.limits = limits
        let readings = messages.flatMap { Format(rawValue: "owntracks")?.read($0, context: context) ?? [] }
        fixes = readings.compactMap { reading in
            reading.refusal.map(Result.failure) ?? reading.signal.flatMap { $0.position == nil ? nil : .success($0) }
        }
    }

    private mutating func identify(_ claimed: String?) throws(Refusal) {
        guard user == nil else { return }
        guard let claimed else { throw Refusal("with the API key, the request must give the tracker's id") }
        guard let named = UserID(claimed) else { throw Refusal(UserID.rule) }
        user = named
    }

    /// Nil for 0,0, which is where a receiver says that it is before its first fix.
    private func fix(_ fields: JSONObject) -> Result<Signal, Refusal>? {
        let result = Result { () throws(Refusal) in try SignalPayload.read(fields.json, as: .location, user: user) }
        if case .failure(let reason) = result, reason == .noFix { return nil }
        return result
    }
}
