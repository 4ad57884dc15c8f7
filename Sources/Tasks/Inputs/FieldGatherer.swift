import Containers
import Formats
import JSON
import Signals
import Text
import Time

/// Puts together the position of a device that publishes each field on a topic of its own.
struct FieldGatherer {
    struct Whole {
        let topic: String
        let fields: JSONValue
        let isReplay: Bool
    }

    private struct Device {
        var fields = JSONObject()
        var topic = ""
        /// The coordinate that has come without the other.
        var loneHalf: Mapping.Target?
        var isPaired = false
        var hasNewTime = false
        var isDue = false
        var isReplay = true
    }

    /// A device that moves along one axis may send only that half, so the other is not waited for any longer.
    private static let halfWait: Seconds = 1.5
    /// For the other measures of the same report.
    private static let restWait: Seconds = 0.2
    private static let mostFields = 32
    private static let largestValue = 1024

    private let mapping: Mapping
    /// By their topics without the field.
    private var devices = ShardedDictionary<ExactText, Device>()
    private var deadlines = Deadlines<ExactText>()

    init(_ mapping: Mapping) { self.mapping = mapping }

    /// Gives the position at once if this completes it.
    mutating func add(_ field: InputRule.Field, on topic: String, isReplay: Bool, limit: Int, at now: Seconds) -> Whole?
    {
        let key = ExactText(field.device)
        var device = devices[key] ?? Device()
        if devices[key] == nil, devices.count >= limit, let idle = devices.first(where: { !$0.value.isDue }) {
            devices[idle.key] = nil
        }
        guard devices[key] != nil || devices.count < limit, field.value.footprint <= Self.largestValue,
            device.fields[field.name] != nil || device.fields.fields.count < Self.mostFields
        else { return nil }
        device.fields[field.name] = field.value
        device.topic = topic
        device.isReplay = device.isReplay && isReplay
        let half = mapping.coordinate(inField: field.name)
        if mapping.isTime(field: field.name) { device.hasNewTime = true }
        if half != nil, device.loneHalf != nil, half != device.loneHalf {
            device.isPaired = true
            deadlines.set(key, at: now + Self.restWait)
        } else if half != nil, device.loneHalf == nil {
            device.loneHalf = half
            deadlines.set(key, at: now + Self.halfWait)
        } else if !device.isDue {
            deadlines.set(key, at: now + Self.restWait)
        }
        device.isDue = true
        devices[key] = device
        // If the mapping has a time, a pair waits for a new one. With the previous fix's time, a late fix could pass
        // for a current one.
        return device.isPaired && (device.hasNewTime || mapping.fields[.time] == nil) ? take(key) : nil
    }

    mutating func forget(_ device: String) {
        devices[ExactText(device)] = nil
        deadlines.cancel(ExactText(device))
    }

    mutating func takeDue(at now: Seconds) -> [Whole] { deadlines.takeExpired(at: now).compactMap { take($0) } }

    private mutating func take(_ key: ExactText) -> Whole? {
        deadlines.cancel(key)
        guard let device = devices[key] else { return nil }
        devices[key] = Device(fields: device.fields)
        let halves = Set(device.fields.fields.compactMap { mapping.coordinate(inField: $0.key) })
        guard halves.count == 2 || mapping.fields[.value] != nil else { return nil }
        return Whole(topic: device.topic, fields: device.fields.json, isReplay: device.isReplay)
    }
}
