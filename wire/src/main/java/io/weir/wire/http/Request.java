package io.weir.wire.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ProtocolException;
import java.net.URLDecoder;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The head of an HTTP/1 request. A body is never read: one connection carries one request.
 *
 * @param isLocal whether its client is on this machine, and is no proxy for one that may not be
 */
public record Request(
    String method, String path, String query, Map<String, String> headers, boolean isLocal) {
  static final int MAX_BYTES = 16 * 1024;

  private static final int TLS_HANDSHAKE = 0x16;
  private static final Pattern FIRST_LINE =
      Pattern.compile("([A-Z]+) (?:https?://[^/ ]*+)?(/[^? ]*+)\\??(\\S*+) HTTP/1\\.([01])");
  private static final Pattern QUALITY = Pattern.compile(";\\s*+q=([01](?:\\.\\d{0,3})?)");

  // A client on this machine comes from one of these, whichever loopback address it calls. Istio's
  // proxy comes from 127.0.0.6.
  private static final Set<String> OWN_ADDRESSES = Set.of("127.0.0.1", "0:0:0:0:0:0:0:1");
  private static final Pattern OWN_HOST =
      Pattern.compile(
          "(?i)(([^:]+\\.)?localhost|127\\.[0-9.]+|0\\.0\\.0\\.0|\\[[0:]+1?])?(:\\d*)?");
  private static final Pattern PROXY_HEADER =
      Pattern.compile("forwarded|via|x-real-ip|(x-forwarded|x-envoy|l5d)-.*");

  /**
   * Reads up to the blank line.
   *
   * @throws ProtocolException with words for the client, if what came is no request
   */
  static Request read(InputStream in, InetAddress client) throws IOException {
    List<String> lines = readHead(in).lines().takeWhile(line -> !line.isEmpty()).toList();
    Matcher first = FIRST_LINE.matcher(lines.isEmpty() ? "" : lines.get(0));
    if (!first.matches()) {
      throw new ProtocolException("Expected a request such as GET /metrics HTTP/1.1.");
    }
    var headers = new HashMap<String, String>();
    for (String line : lines.subList(1, lines.size())) {
      int colon = line.indexOf(':');
      if (colon < 1) {
        throw new ProtocolException("Expected headers of the form Name: value.");
      }
      String name = line.substring(0, colon).toLowerCase(Locale.ROOT);
      headers.merge(name, line.substring(colon + 1).strip(), (a, b) -> a + "," + b);
    }
    boolean isLocal =
        OWN_ADDRESSES.contains(client.getHostAddress()) && !isForwarded(first.group(4), headers);
    return new Request(first.group(1), first.group(2), first.group(3), headers, isLocal);
  }

  /**
   * Most proxies add a header, and the others pass on the name that their client called. Left to
   * its defaults, nginx does neither, but speaks HTTP/1.0.
   */
  private static boolean isForwarded(String minorVersion, Map<String, String> headers) {
    return headers.keySet().stream().anyMatch(PROXY_HEADER.asMatchPredicate())
        || !OWN_HOST.matcher(headers.getOrDefault("host", "")).matches()
        || minorVersion.equals("0");
  }

  /** Returns a header by its lower-case name; empty if there is none. */
  public String header(String name) {
    return headers.getOrDefault(name, "");
  }

  /** Returns each value that the query gives a parameter. */
  public List<String> parameters(String name) {
    return Arrays.stream(query.split("&", -1))
        .map(Request::decoded)
        .filter(pair -> pair.startsWith(name + "="))
        .map(pair -> pair.substring(name.length() + 1))
        .toList();
  }

  /** Returns the highest weight that a header such as Accept gives a matching item, or 0. */
  public double quality(String name, Predicate<String> matches) {
    double best = 0;
    for (String item : header(name).split(",", -1)) {
      if (matches.test(item.strip())) {
        Matcher weight = QUALITY.matcher(item);
        best = Math.max(best, weight.find() ? Double.parseDouble(weight.group(1)) : 1);
      }
    }
    return best;
  }

  private static String decoded(String pair) {
    try {
      return URLDecoder.decode(pair, UTF_8);
    } catch (IllegalArgumentException e) {
      return pair; // It may be meant for a proxy on the way.
    }
  }

  private static String readHead(InputStream in) throws IOException {
    var head = new ByteArrayOutputStream();
    boolean atLineStart = false;
    while (head.size() < MAX_BYTES) {
      int b = in.read();
      if (b < 0) {
        throw new EOFException();
      } else if (b == TLS_HANDSHAKE && head.size() == 0) {
        throw new ProtocolException("This endpoint has no TLS; use http://.");
      } else if (b == '\n' && atLineStart) {
        return head.toString(UTF_8);
      }
      head.write(b);
      atLineStart = b == '\n' || (b == '\r' && atLineStart);
    }
    throw new ProtocolException("A request may have " + MAX_BYTES + " bytes.");
  }
}
