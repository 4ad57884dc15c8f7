import Text

/// A message to publish, or to leave as a will.
package struct Publication: Equatable, Sendable {
    package var topic: String
    package var payload: Bytes
    package var isRetained: Bool
    package var qos = 1
    /// Seconds until the broker discards it.
    package var expiry: Int?
    package var properties: [UserProperty] = []

    package init(_ topic: String, _ payload: Bytes, retained: Bool = false, expiry: Int? = nil) {
        self.topic = topic
        self.payload = payload
        isRetained = retained
        self.expiry = expiry
    }

    /// Removes whatever is retained on a topic.
    package static func deletion(of topic: String) -> Self { Self(topic, [], retained: true) }

    package var isDeletion: Bool { isRetained && payload.isEmpty }

    /// The most bytes that its PUBLISH packet can take.
    package var packetSize: Int {
        let headers = 18
        return properties.reduce(headers + topic.utf8.count + payload.count) {
            $0 + 5 + $1.name.utf8.count + $1.value.utf8.count
        }
    }

    package func with(_ name: String, _ value: String?) -> Self {
        var publication = self
        if let value { publication.properties.append(UserProperty(name: name, value: value)) }
        return publication
    }

    package subscript(property name: String) -> String? {
        properties.isEmpty ? nil : properties.first { $0.name == name }?.value
    }
}

package struct UserProperty: Equatable, Sendable {
    package let name: String
    package let value: String

    package init(name: String, value: String) {
        self.name = name
        self.value = value
    }
}

/// A message as the broker delivered it.
package struct MQTTMessage: Equatable, Sendable {
    /// Its `expiry` is the time that is left, and its payload stops one byte past the connection's limit.
    package var content: Publication
    /// The packet id; zero at QoS 0.
    package var id: Int
    package var subscription: Int?

    package init(_ content: Publication, id: Int, subscription: Int?) {
        self.content = content
        self.id = id
        self.subscription = subscription
    }
}

package struct Subscription: Equatable, Sendable {
    package enum Mode: Sendable {
        /// No retained messages, and the retain flag is the publisher's.
        case liveOnly
        /// Retained messages come first, and they alone have the retain flag.
        case withReplay
    }

    package var filter: String
    package var id: Int?
    package var mode: Mode
    package var qos = 1

    package init(_ filter: String, id: Int? = nil, mode: Mode) {
        self.filter = filter
        self.id = id
        self.mode = mode
    }
}

/// MQTT 5's request and response. Few messages have them, so they are kept among the user properties, under names that
/// none of those can have.
extension Publication {
    package static let responseTopicName = "\0response"
    package static let correlationName = "\0correlation"

    package var responseTopic: String? {
        get { self[property: Self.responseTopicName] }
        set { self = with(Self.responseTopicName, newValue) }
    }

    package var correlation: Bytes? {
        get {
            self[property: Self.correlationName].map { $0.unicodeScalars.map { UInt8(truncatingIfNeeded: $0.value) } }
        }
        set {
            self = with(
                Self.correlationName, newValue.map { String(String.UnicodeScalarView($0.map(Unicode.Scalar.init))) })
        }
    }

    /// Nil if it asks for none.
    package func response(_ payload: Bytes) -> Publication? {
        guard let responseTopic, responseTopic.isTopicName else { return nil }
        var response = Publication(responseTopic, payload)
        response.correlation = correlation
        return response
    }
}
