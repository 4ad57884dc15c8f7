package final class Counter {
    package private(set) var value = 0

    package func add(_ amount: Int = 1) { value += amount }
}

package final class Histogram {
    private let bounds: [Double]
    /// The last is for what is past every bound.
    private var counts: [Int]
    private var sum = 0.0

    init(bounds: [Double]) {
        self.bounds = bounds
        counts = Array(repeating: 0, count: bounds.count + 1)
    }

    package func add(_ value: Double) {
        counts[bounds.firstIndex { value <= $0 } ?? bounds.count] += 1
        sum += value
    }

    func samples(named name: String) -> [String] {
        let buckets = (bounds.map(\.description) + ["+Inf"]).enumerated().map { index, bound in
            "\(name)_bucket{le=\"\(bound)\"} \(counts[...index].reduce(0, +))\n"
        }
        return buckets + ["\(name)_sum \(sum)\n", "\(name)_count \(counts.reduce(0, +))\n"]
    }
}

/// The process's figures. Labels come from the code or from bridge.yml, so no client can add a series.
package final class Metrics {
    package typealias Labels = KeyValuePairs<String, String>

    private struct Family {
        let type: String
        let help: String
        var series: [String: () -> Double] = [:]
        var histogram: Histogram?
    }

    private var families: [String: Family] = [:]
    private var counters: [String: Counter] = [:]

    package init() {}

    /// The counter `gangway_<name>_total`. Asking twice gives the same one.
    package func counter(_ name: String, _ help: String, _ labels: Labels = [:]) -> Counter {
        let key = name + Self.text(of: labels)
        let counter = counters[key] ?? Counter()
        counters[key] = counter
        register(name + "_total", Family(type: "counter", help: help), labels) { Double(counter.value) }
        return counter
    }

    /// The counter `gangway_<name>_total`, for a count that is kept elsewhere.
    package func counter(_ name: String, _ help: String, _ labels: Labels = [:], read: @escaping () -> Int) {
        register(name + "_total", Family(type: "counter", help: help), labels) { Double(read()) }
    }

    /// The gauge `gangway_<name>`, read when it is asked for.
    package func gauge(_ name: String, _ help: String, _ labels: Labels = [:], read: @escaping () -> Int) {
        register(name, Family(type: "gauge", help: help), labels) { Double(read()) }
    }

    /// The histogram `gangway_<name>`, with rising bounds.
    package func histogram(_ name: String, _ help: String, bounds: [Double]) -> Histogram {
        let histogram = Histogram(bounds: bounds)
        families[name] = Family(type: "histogram", help: help, histogram: histogram)
        return histogram
    }

    /// For something that a reload has taken away. The label must be the first of its series.
    package func removeSeries(labelled name: String, _ value: String) {
        let start = String(Self.text(of: [name: value]).dropLast())
        for (key, family) in families where family.series.keys.contains(where: { $0.hasPrefix(start) }) {
            families[key]?.series = family.series.filter { !$0.key.hasPrefix(start) }
            if families[key]?.series.isEmpty == true { families[key] = nil }
        }
    }

    /// The sum over a family's series, by its name without the `gangway_` prefix.
    package func total(_ name: String) -> Int { Int(families[name]?.series.values.reduce(0) { $0 + $1() } ?? 0) }

    /// Prometheus's text format.
    package var exposition: String {
        families.sorted { $0.key < $1.key }.map { name, family in
            let samples =
                family.histogram?.samples(named: "gangway_" + name)
                ?? family.series.sorted { $0.key < $1.key }.map { "gangway_\(name)\($0) \(Int($1()))\n" }
            return "# HELP gangway_\(name) \(family.help)\n# TYPE gangway_\(name) \(family.type)\n" + samples.joined()
        }.joined()
    }

    private func register(_ name: String, _ family: Family, _ labels: Labels, read: @escaping () -> Double) {
        families[name, default: family].series[Self.text(of: labels)] = read
    }

    private static func text(of labels: Labels) -> String {
        labels.isEmpty ? "" : "{" + labels.map { "\($0)=\"\($1)\"" }.joined(separator: ",") + "}"
    }
}
