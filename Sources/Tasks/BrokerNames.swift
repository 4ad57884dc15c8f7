import Config

/// The brokers that a rule may name. Nil stands for our own.
package struct BrokerNames {
    private var urls: [String?: Set<String>]

    package init(own: [String], others: [(name: String, urls: [String])]) {
        urls = [nil: Set(own)]
        for other in others { urls[other.name] = Set(other.urls) }
    }

    var name: ValueType<String> {
        let names = urls.keys.compactMap { $0 }.sorted()
        return ValueType<String>.text.map { name throws(Complaint) in
            guard !names.contains(name) else { return name }
            let advice = names.isEmpty ? "Add it there." : Spelling.advice(for: name, among: names, called: "brokers")
            throw Complaint("is no entry of 'brokers'", advice)
        }
    }

    /// Two entries may be two logins to one broker.
    func areSame(_ one: String?, _ other: String?) -> Bool { urls[one]?.isDisjoint(with: urls[other] ?? []) == false }
}
