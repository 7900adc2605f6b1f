package io.weir.exporter.otlp;

import io.opentelemetry.sdk.resources.Resource;
import io.opentelemetry.sdk.resources.ResourceBuilder;
import io.weir.spi.Labels;
import io.weir.spi.SettingException;
import java.util.Map;
import java.util.UUID;

/** Describes the sending process. Labels stay on the points, where every backend keeps them. */
final class Resources {
  private static final String SERVICE_NAME = "service.name";

  // Keeps apart the streams of processes that agree on everything else.
  private static final String INSTANCE_ID = UUID.randomUUID().toString();

  private Resources() {}

  static Resource from(Variables variables, Labels labels) {
    ResourceBuilder resource =
        Resource.getDefault().toBuilder()
            .put(SERVICE_NAME, "weir")
            .put("service.instance.id", INSTANCE_ID);
    labels.get(Labels.HOSTNAME).ifPresent(host -> resource.put("host.name", host));
    try {
      variables
          .find(Option.ATTRIBUTES)
          .ifPresent(given -> attributes(given).forEach(resource::put));
    } catch (SettingException e) {
      variables.warn(e.getMessage() + " It is ignored.");
    }
    String service = variables.get(Option.SERVICE_NAME);
    return (service.isEmpty() ? resource : resource.put(SERVICE_NAME, service)).build();
  }

  private static Map<String, String> attributes(Variables.Value given) {
    Map<String, String> attributes = given.pairs();
    // The SDK would throw for the whole resource.
    if (!attributes.keySet().stream().allMatch(name -> name.matches("[ -~]{1,255}"))) {
      throw given.invalid("a name is not printable ASCII of at most 255 characters");
    }
    attributes.values().removeIf(String::isEmpty);
    return attributes;
  }
}
