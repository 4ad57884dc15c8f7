import Crypto
import Doors
import Net
import Signals
import Text

extension Call {
    /// Finds out who is asking, at once unless a provider's token has to be checked. A credential that is given is
    /// always checked, even for an open room, so that nobody becomes a guest unawares.
    func identify(then proceed: @escaping (Credentials.Holder) throws(WebError) -> Void) throws(WebError) {
        let inHeader = try request.authorization()
        if let inHeader, let key = try apiKey(matching: inHeader) { return try proceed(.backend(key: key)) }
        guard let text = inHeader ?? request.query["token"], !text.isEmpty || inHeader != nil else {
            return try proceed(.guest(Guest()))
        }
        if let guest = Guest(token: text) { return try proceed(.guest(guest)) }
        guard text.fields(separatedBy: ".").count == 3 else {
            let inQuery = "that is no token: ?token= takes a token, and never the API key"
            throw WebError(401, inHeader == nil ? inQuery : "that is neither the API key nor a token")
        }
        let isWaiting = { !self.hasHungUp }
        door.verifier.verify(text, from: caller, while: isWaiting) { [self] verdict in
            attempt { () throws(WebError) in
                let token = try verdict.mapError(WebError.init).get()
                let follower = token.follower.map { Credentials.Holder.follower($0, token) }
                try proceed(follower ?? .user(token.user ?? .anonymous, token))
            }
        }
    }

    private func apiKey(matching text: String) throws(WebError) -> Secret? {
        let key = try refusable { () throws(Refusal) in
            try caller.secret(among: door.settings.apiKeys) { $0.matches(text) }
        }
        guard key == nil || !request.hasForeignOrigin else {
            throw WebError(
                401, "the API key is for a backend, and is never taken from a web page. Give the page a token")
        }
        return key
    }
}

extension HTTPRequest {
    /// The two parts of Basic authentication, which is all that some trackers have.
    var login: (name: String, password: String)? {
        guard let (scheme, value) = headers["authorization"]?.cut(at: " "), scheme.asciiLowercased == "basic",
            let (name, password) = Bytes(base64: value.trimmed)?.text?.cut(at: ":")
        else { return nil }
        return (name, password)
    }

    /// OwnTracks may send a name with no password, beside a token in its URL.
    fileprivate func authorization() throws(WebError) -> String? {
        guard let header = headers["authorization"], !header.isEmpty else { return nil }
        if let (_, password) = login { return password.isEmpty ? nil : password }
        guard let (scheme, value) = header.cut(at: " "), scheme.asciiLowercased == "bearer" else {
            throw WebError(401, "write the header as 'Authorization: Bearer …'")
        }
        return value.trimmed
    }
}
