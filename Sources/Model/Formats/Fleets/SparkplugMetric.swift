import JSON
import Time

/// One value of a Sparkplug message. A member of a template is named by its path, as in `Truck/GPS/Lat`.
struct SparkplugMetric {
    /// Values that were taken this far apart belong to different fixes.
    private static let millisecondsOfOneFix = 500

    var name: String?
    /// Its own, and for a member its path from each template around it that has an alias.
    var aliases: [JSONValue] = []
    var datatype: JSONValue?
    /// Nil for a null.
    var value: JSONValue?
    var time: Timestamp?
    var isHistorical = false

    static func all(in holder: JSONValue, within template: SparkplugMetric? = nil) -> [SparkplugMetric] {
        (holder["metrics"]?.array ?? []).flatMap { fields in
            let metric = SparkplugMetric(fields, within: template)
            return fields["metrics"] == nil ? [metric] : all(in: fields, within: metric)
        }
    }

    /// A message may hold several values of one metric. Each group has at most one, and the oldest group comes first.
    static func moments(of metrics: [SparkplugMetric]) -> [[SparkplugMetric]] {
        guard Set(metrics.map(\.name)).count < metrics.count else { return metrics.isEmpty ? [] : [metrics] }
        let areDated = metrics.allSatisfy { $0.time != nil }
        var moments: [[SparkplugMetric]] = []
        for metric in areDated ? metrics.sorted(by: { $0.milliseconds < $1.milliseconds }) : metrics {
            if let last = moments.last, !last.contains(where: { $0.name == metric.name }),
                !areDated || metric.milliseconds - last[0].milliseconds < millisecondsOfOneFix
            {
                moments[moments.count - 1].append(metric)
            } else {
                moments.append([metric])
            }
        }
        return moments
    }

    private init(_ fields: JSONValue, within template: SparkplugMetric?) {
        name = fields["name"]?.string
        aliases = [fields["alias"]].compactMap { $0 }
        datatype = fields["datatype"]
        value = fields["is_null"]?.bool == true ? nil : fields["value"]
        time = fields["timestamp"].flatMap { Timestamp($0) } ?? template?.time
        isHistorical = fields["is_historical"]?.bool == true || template?.isHistorical == true
        guard let template, let member = name else { return }
        name = template.name.map { $0 + "/" + member }
        aliases += template.aliases.map { .string($0.plainText + "/" + member) }
    }

    private var milliseconds: Int { time?.milliseconds ?? 0 }
}
