package io.weir.exporter.otlp;

import io.weir.exporter.otlp.Variables.Value;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import okhttp3.Headers;

/** The headers and the URL's query. No message made here or passed through here shows them. */
final class Credentials {
  // Hiding a shorter value, such as the 1 of tenant=1, would garble a message and protect nothing.
  private static final int SHORTEST_SECRET = 4;

  final Headers headers;
  private final List<String> secrets = new ArrayList<>();

  Credentials(Variables variables, Endpoint endpoint) {
    headers = given(variables, endpoint).map(Credentials::parse).orElse(Headers.of());
    for (int i = 0; i < headers.size(); i++) {
      String value = headers.value(i);
      secrets.add(value);
      secrets.add(value.substring(value.indexOf(' ') + 1)); // The token after "Bearer ".
    }
    Stream.of(endpoint.url().encodedQuery(), endpoint.url().query())
        .filter(Objects::nonNull)
        .flatMap(query -> Stream.of(query.split("&", -1)))
        .forEach(pair -> secrets.add(pair.substring(pair.indexOf('=') + 1)));
    secrets.removeIf(secret -> secret.length() < SHORTEST_SECRET);
    secrets.sort(Comparator.comparingInt(String::length).reversed());
  }

  /** Hides the secrets that a receiver's or a library's text repeats. */
  String redact(String text) {
    String safe = text;
    for (String secret : secrets) {
      safe = safe.replace(secret, "***");
    }
    return safe;
  }

  /** The variables may be those of the host's own SDK, with the key for its own backend. */
  private static Optional<Value> given(Variables variables, Endpoint endpoint) {
    Optional<Value> headers = variables.find(Option.HEADERS);
    if (headers.isEmpty() || variables.isSet(Option.HEADERS) || !variables.isSet(Option.ENDPOINT)) {
      return headers;
    }
    // Headers for all signals may be meant for an endpoint that is given only for another.
    boolean own = variables.own(Option.HEADERS.variable()).isPresent();
    Optional<Value> theirs =
        Stream.concat(Stream.of(endpoint.signal()), own ? Stream.of() : Stream.of(Signal.values()))
            .flatMap(signal -> variables.of(signal).standard(Option.ENDPOINT.variable()).stream())
            .findFirst();
    if (theirs.isEmpty() || endpoint.hasHostOf(theirs.get().text())) {
      return headers;
    }
    variables.warn(
        "%s is not sent to %s, because %s names another host. To send headers there, set %s."
            .formatted(
                headers.get().origin(), endpoint, theirs.get().origin(), Option.HEADERS.setting()));
    return Optional.empty();
  }

  private static Headers parse(Value given) {
    // Before any cleaning: a token is sent as it was given, or not at all.
    if (given.raw().chars().anyMatch(c -> c > '~')) {
      throw given.invalid("a character is not ASCII; it may be a curly quote, or invisible");
    }
    if (given.pairs().keySet().stream().anyMatch(name -> name.contains(":"))) {
      throw given.invalid("write name=value, not name: value");
    }
    try {
      return Headers.of(given.pairs());
    } catch (IllegalArgumentException e) { // Its message shows the value.
      throw given.invalid("a header's name is not one word, or its value is not printable ASCII");
    }
  }
}
