/// What was read for the settings that need a restart, by their full names.
struct FixedValues {
    private var values: [String: Any] = [:]

    /// Nil if it was not read. A value may itself be nil.
    func value<Value>(named name: String) -> Value? { values[name].flatMap { ($0 as? [Value])?.first } }

    mutating func set(_ value: some Any, named name: String) { values[name] = [value] }
}

/// The settings that a running gateway cannot change. On a reload these give the running value, and note the change.
extension Section {
    /// Leaves the default in place when the key is absent.
    package func fixed<Value: Equatable>(_ setting: inout Value, _ key: String, _ type: ValueType<Value>) {
        setting = fixed(key) { [setting] in $0.value(key, type) ?? setting }
    }

    /// With `with`, it is held only while a change to that other setting waits. `keeping` may let part of a change through.
    package func fixed<Value: Equatable>(
        _ key: String, with other: String? = nil, read: (Keys) -> Value,
        keeping: (_ running: Value, _ wanted: Value) -> Value = { running, _ in running }
    ) -> Value {
        let name = name(of: key)
        let value: Value
        if other.map(reading.waiting.contains) ?? true, let running: Value = reading.reload?.running.value(named: name),
            let wanted: Value = reading.reload?.wanted.value(named: name)
        {
            value = keeping(running, wanted)
            if value != wanted { reading.waiting.append(name) }
        } else {
            value = read(Keys(section: self, reload: other.map(KnownKey.Reload.waitsWith) ?? .needsRestart))
        }
        reading.fixedValues.set(value, named: name)
        return value
    }

    /// For a part whose keys reload, but which cannot be turned on or off. `keeping` gives what it then stays as.
    package func fixedSwitch<Value>(
        _ key: String, _ wanted: Value, isOn: (Value) -> Bool, keeping: (_ running: Value) -> Value = { $0 }
    ) -> Value {
        let name = "turning \(name(of: key)) on or off"
        var value = wanted
        if let running: Value = reading.reload?.running.value(named: name), isOn(running) != isOn(wanted) {
            value = keeping(running)
            reading.waiting.append(name)
        }
        reading.fixedValues.set(value, named: name)
        return value
    }
}
