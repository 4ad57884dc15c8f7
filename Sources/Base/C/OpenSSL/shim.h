#include <sys/select.h>

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/params.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

// Swift cannot import OpenSSL's function-like macros.
static inline void tls_set_mode(SSL_CTX *context, long mode) { SSL_CTX_set_mode(context, mode); }
static inline void tls_require_1_2(SSL_CTX *context) { SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION); }
static inline void tls_set_server_name(const SSL *ssl, const char *name) { SSL_set_tlsext_host_name((SSL *)ssl, name); }
static const uint64_t tls_no_renegotiation = SSL_OP_NO_RENEGOTIATION;
static const uint64_t tls_ignore_unexpected_eof = SSL_OP_IGNORE_UNEXPECTED_EOF;

static inline int hmac_sha256_init(EVP_MAC_CTX *context, const unsigned char *key, size_t length) {
    OSSL_PARAM parameters[] = {OSSL_PARAM_utf8_string("digest", "SHA256", 6), OSSL_PARAM_END};
    return EVP_MAC_init(context, key, length, parameters);
}
