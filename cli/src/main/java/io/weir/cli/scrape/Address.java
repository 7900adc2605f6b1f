package io.weir.cli.scrape;

import io.weir.spi.Setting;
import io.weir.spi.SettingException;
import io.weir.spi.Text;
import java.net.MalformedURLException;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URL;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Completes an endpoint's address as people type it: a port, a host and port, or a URL. */
public final class Address {
  private static final Pattern PARTS =
      Pattern.compile(
          "(?:(?<scheme>(?i:https?))://)?(?<host>\\[[\\p{XDigit}:.]++]|[\\w.-]*+)"
              + "(?::(?<port>\\d{1,5}))?(?<path>/[^?#]*+)?(?<query>\\?[^#]*+)?(?:#.*+)?");

  private Address() {}

  /**
   * Returns the URL to read.
   *
   * @throws SettingException if the text is none of these forms
   */
  public static URL parse(String typed) {
    if (typed.contains("@")) {
      // The URL is not quoted, since it may hold a password.
      throw new SettingException(
          "The URL has an @. Give a token with --token-file, and write any other @ as %40.");
    }
    String text = Setting.clean(typed);
    Matcher parts = PARTS.matcher(text.matches("\\d++(/.*+)?") ? ":" + text : text);
    if (!parts.matches()) {
      throw invalid(typed);
    }
    String host = parts.group("host");
    String port = parts.group("port");
    if (port == null ? host.isEmpty() : !isPort(Integer.parseInt(port))) {
      throw invalid(typed);
    }
    String path = Objects.requireNonNullElse(parts.group("path"), "/");
    String url =
        Objects.requireNonNullElse(parts.group("scheme"), "http").toLowerCase(Locale.ROOT)
            + "://"
            + (host.isEmpty() ? "127.0.0.1" : host)
            + (port == null ? "" : ":" + port)
            + (path.equals("/") ? "/metrics" : path)
            + Objects.requireNonNullElse(parts.group("query"), "");
    try {
      return new URI(new URI(url).toASCIIString()).toURL();
    } catch (URISyntaxException | MalformedURLException | IllegalArgumentException e) {
      throw invalid(typed);
    }
  }

  /** Returns a URL for people, without the two parts that may hold a credential. */
  public static String shown(String url) {
    return url.replaceFirst("(?s)[?#].*", "").replaceFirst("//[^/]*@", "//");
  }

  /** Returns a URL's host and port. */
  public static String place(URL url) {
    return url.getHost() + ":" + (url.getPort() < 0 ? url.getDefaultPort() : url.getPort());
  }

  private static boolean isPort(int number) {
    return number >= 1 && number <= 65535;
  }

  private static SettingException invalid(String typed) {
    return new SettingException(
        Text.quote(shown(typed))
            + " is not an endpoint. Give a port from 1 to 65535, HOST:PORT,"
            + " or a URL such as http://node-7:9464/metrics.");
  }
}
