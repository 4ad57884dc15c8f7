import MQTT
import Text

/// Filters that are quick to match a topic against, so long as few of them have a `+`.
struct FilterSet {
    private var plain: Set<ExactText> = []
    private var withPlus: [String] = []

    init(_ filters: some Sequence<String>) {
        for filter in filters {
            if filter.contains(byte: "+") { withPlus.append(filter) } else { plain.insert(ExactText(filter)) }
        }
    }

    func matches(_ topic: String) -> Bool {
        var folder = ""
        for level in topic.fields(separatedBy: "/") {
            if plain.contains(ExactText(folder + "#")) { return true }
            folder += level + "/"
        }
        return plain.contains(ExactText(topic)) || withPlus.contains(where: topic.matches(filter:))
    }
}
