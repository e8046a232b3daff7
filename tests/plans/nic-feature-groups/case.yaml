# Setting a group of features sets its members, and a feature goes by several names.
hosts: {group: {}, members: {}, contradiction: {}, agreement: {}, aliases: {}}
