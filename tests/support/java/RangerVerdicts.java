import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.*;
import org.apache.ranger.authorization.hadoop.config.RangerPluginConfig;
import org.apache.ranger.authorization.utils.JsonUtils;
import org.apache.ranger.plugin.policyengine.*;
import org.apache.ranger.plugin.store.EmbeddedServiceDefsUtil;
import org.apache.ranger.plugin.util.*;

/**
 * Ranger's own policy engine. It prints its definition of the Hive service. Then for each line of
 * {download, roles, requests} that it reads, it prints whether each request is allowed.
 */
public class RangerVerdicts {
  public static void main(String[] arguments) throws Exception {
    var hive = EmbeddedServiceDefsUtil.instance().getEmbeddedServiceDef("hive");
    hive.setMarkerAccessTypes(ServiceDefUtil.getMarkerAccessTypes(hive.getAccessTypes()));
    System.out.println(JsonUtils.objectToJson(hive));

    var options = new RangerPolicyEngineOptions();
    options.disablePolicyRefresher = options.disableTagRetriever = true;
    options.disableUserStoreRetriever = true;
    var config = new RangerPluginConfig("hive", "cm_hive", "tests", "", "", options);
    for (var lines = new Scanner(System.in, "UTF-8"); lines.hasNextLine(); ) {
      JsonNode asked = new ObjectMapper().readTree(lines.nextLine());
      var download = JsonUtils.jsonToObject(asked.get("download").toString(), ServicePolicies.class);
      var roles = JsonUtils.jsonToObject(asked.get("roles").toString(), RangerRoles.class);
      var engine = new RangerPolicyEngineImpl(download, new RangerPluginContext(config), roles);
      List<Boolean> verdicts = new ArrayList<>();
      for (JsonNode each : asked.get("requests")) {
        verdicts.add(engine.evaluatePolicies(request(each), 0, null).getIsAllowed());
      }
      System.out.println(verdicts);
    }
  }

  static RangerAccessRequest request(JsonNode asked) {
    var resource = new RangerAccessResourceImpl();
    asked.get("resource").fields().forEachRemaining(
        level -> resource.setValue(level.getKey(), level.getValue().asText()));
    resource.setOwnerUser(asked.get("owner").textValue());
    Set<String> groups = new HashSet<>();
    asked.get("groups").forEach(group -> groups.add(group.asText()));
    var request = new RangerAccessRequestImpl(
        resource, asked.get("access").asText(), asked.get("user").asText(), groups, null);
    request.setAccessTime(new Date(asked.get("time").asLong() * 1000));
    return request;
  }
}
